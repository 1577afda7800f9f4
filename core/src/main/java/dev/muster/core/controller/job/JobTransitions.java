package dev.muster.core.controller.job;

import static dev.muster.core.shared.state.Transition.to;
import static java.util.Objects.requireNonNull;

import dev.muster.api.ExitStatus;
import dev.muster.api.JobState;
import dev.muster.api.JobUpdate;
import dev.muster.core.controller.job.JobStatus.AwaitingNodes;
import dev.muster.core.controller.job.JobStatus.AwaitingPrologs;
import dev.muster.core.controller.job.JobStatus.Blocked;
import dev.muster.core.controller.job.JobStatus.Completing;
import dev.muster.core.controller.job.JobStatus.Decided;
import dev.muster.core.controller.job.JobStatus.Ended;
import dev.muster.core.controller.job.JobStatus.Grace;
import dev.muster.core.controller.job.JobStatus.Pending;
import dev.muster.core.controller.job.JobStatus.Queued;
import dev.muster.core.controller.job.JobStatus.Restarts;
import dev.muster.core.controller.job.JobStatus.Running;
import dev.muster.core.controller.job.JobStatus.Staged;
import dev.muster.core.controller.job.JobStatus.TasksStarted;
import dev.muster.core.controller.placement.Placement;
import dev.muster.core.shared.protocol.JobOutline;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.state.State;
import dev.muster.core.shared.state.Transition;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The life of a job, in its usual order: one function for each event. */
final class JobTransitions {
  private JobTransitions() {}

  static JobStatus submitted(long since) {
    return new Queued(Restarts.NONE, since);
  }

  /** The only state of a task that was cancelled while it waited as part of its array. */
  static JobStatus dropped(long since, Verdict cause) {
    return new Ended(Restarts.NONE, since, cause, Optional.empty(), null);
  }

  /** Something may have changed that keeps a pending job out of the queue. */
  static Transition<JobStatus, JobEffects> review(JobStatus s, Eligibility found, Situation at) {
    if (!(s instanceof Pending)) {
      return to(s);
    } else if (s instanceof Staged) {
      return found.never().isPresent() || found.obstacle().isPresent() ? recall(s, at) : to(s);
    } else if (found.never().isPresent()) {
      Verdict cause = Verdict.cancelled(found.never().get());
      return at.isArray() ? to(s, e -> e.cancelPendingTasks(cause)) : conclude(s, cause, at);
    } else if (found.obstacle().isPresent()) {
      long next = found.nextReview(at.now());
      return to(new Blocked(s.restarts(), s.since(), s.backOffUntil(), next), JobEffects::dequeue);
    } else if (s instanceof Blocked && s.since() != at.now()) {
      String note = s.backOffUntil() != 0 ? "its pause between attempts is over" : "it may start";
      return to(new Queued(s.restarts(), at.now()), e -> e.note(note), JobEffects::enqueue);
    }
    return to(s instanceof Queued ? s : new Queued(s.restarts(), s.since()), JobEffects::enqueue);
  }

  /** A pending job gets other terms, and waits afresh under them. */
  static Transition<JobStatus, JobEffects> amend(
      JobStatus s, Terms terms, String cause, Situation at) {
    if (!(s instanceof Pending) || terms.equals(at.terms())) {
      return to(s);
    } else if (s instanceof Staged) {
      return recall(s, at).then(e -> e.setTerms(terms)).then(e -> e.note(cause));
    }
    Blocked next = new Blocked(s.restarts(), at.now(), s.backOffUntil(), State.NO_DEADLINE);
    return to(
        next, JobEffects::dequeue, e -> e.setTerms(terms), e -> e.note(cause), JobEffects::review);
  }

  /** The spec changes, and the job keeps its age. The limit is null unless the attempt's does. */
  static Transition<JobStatus, JobEffects> update(
      JobStatus s, JobUpdate change, @Nullable TimeLimit limit, String cause) {
    JobStatus next = s instanceof Running running && limit != null ? running.with(limit) : s;
    Transition<JobStatus, JobEffects> changed =
        to(next, JobEffects::dequeue, e -> e.change(change, cause), JobEffects::review);
    return limit == null ? changed : changed.then(e -> e.changeLimit(limit));
  }

  /** The queue has chosen nodes for the job. */
  static Transition<JobStatus, JobEffects> placed(JobStatus s, Placement nodes, String partition) {
    return to(s, JobEffects::stopWaiting, e -> e.allocate(nodes, partition));
  }

  static Transition<JobStatus, JobEffects> allocated(JobStatus s, Allocation got, Situation at) {
    if (got.isUp() && !got.runsPrologs()) {
      return run(s, got, at);
    }
    AwaitingNodes next = new AwaitingNodes(s.restarts(), at.now());
    return to(next, e -> e.record("allocated " + got.hosts()), JobEffects::awaitNodes);
  }

  /** Every node is up with its features, and the controller's prolog is done. */
  static Transition<JobStatus, JobEffects> nodesUp(JobStatus s, Allocation got, Situation at) {
    if (!(s instanceof AwaitingNodes)) {
      return to(s);
    }
    return got.runsPrologs()
        ? to(new AwaitingPrologs(s.restarts(), s.since()), JobEffects::runPrologs)
        : run(s, got, at);
  }

  static Transition<JobStatus, JobEffects> prologsDone(JobStatus s, Allocation got, Situation at) {
    return s instanceof AwaitingPrologs ? run(s, got, at) : to(s);
  }

  private static Transition<JobStatus, JobEffects> run(JobStatus s, Allocation got, Situation at) {
    Running next = new Running(s.restarts(), at.now(), got.limit(), null);
    return to(next, e -> e.beginToRun(got), JobEffects::startBatchStep, JobEffects::announceStart);
  }

  /** The job's launch has gone to a node, which starts it when a job like it ends there. */
  static Transition<JobStatus, JobEffects> staged(JobStatus s, StagedAttempt sent, Situation at) {
    return to(new Staged(s, sent, at.now() + Order.Stage.LIFETIME), JobEffects::dequeue);
  }

  /** A staged job is wanted back. It stays staged until its node says whether it has started. */
  static Transition<JobStatus, JobEffects> recall(JobStatus s, Situation at) {
    return s instanceof Staged old && !old.isRecalled()
        ? to(old.recalled(at.now()), e -> e.sendRecall(old.attempt()))
        : to(s);
  }

  static Transition<JobStatus, JobEffects> startedByNode(
      Staged s, JobOutline outline, TimeLimit limit, long moment) {
    Running next = new Running(s.restarts(), Math.max(s.since(), moment), limit, null);
    Consumer<JobEffects> takeOver = e -> e.takeOver(s.attempt(), outline, limit);
    Transition<JobStatus, JobEffects> started =
        to(next, JobEffects::stopWaiting, takeOver, JobEffects::announceStart);
    Verdict cause = s.cancelled();
    return cause == null ? started : started.then(e -> e.cancel(cause));
  }

  /** The node has given a staged job back, which has lost nothing. */
  static Transition<JobStatus, JobEffects> returned(Staged s, Situation at) {
    return s.cancelled() != null
        ? conclude(s, s.cancelled(), at)
        : to(new Queued(s.restarts(), s.since()), JobEffects::review);
  }

  /** The job may have run, so its next attempt is another. That counts against no limit. */
  static Transition<JobStatus, JobEffects> stagingLost(Staged s, String fault, Situation at) {
    String doubt = "it was staged, and may have started, when " + fault;
    Consumer<JobEffects> keep = e -> e.keepInDoubt(s, doubt);
    if (s.cancelled() != null) {
      return conclude(s, Verdict.cancelled(s.cancelled().reason() + "; " + doubt), at).first(keep);
    }
    String cause = "requeued: " + doubt;
    Queued next = new Queued(s.restarts().requeued(cause), at.now());
    return to(next, keep, e -> e.note(cause), JobEffects::review);
  }

  /** The time has come for a running job's warning, its time limit or the end of its grace. */
  static Transition<JobStatus, JobEffects> deadline(Running s, Situation at) {
    if (s.deadline() == s.limit().warnAt()) {
      Running next = s.with(s.limit().warnAt(TimeLimit.NEVER));
      return to(next, e -> e.warn(at.spec().warning().orElseThrow()));
    }
    return s.grace() != null ? end(s, s.grace().verdict(), at) : outOfTime(s, at);
  }

  /** The controller, or a node that enforces it too, finds that the time limit is reached. */
  static Transition<JobStatus, JobEffects> outOfTime(JobStatus s, Situation at) {
    return s instanceof Running running && running.limit().exists()
        ? end(s, running.limit().verdict(at.spec()), at)
        : to(s);
  }

  static Transition<JobStatus, JobEffects> preempt(JobStatus s, Grace grace, Situation at) {
    return s instanceof Running running && grace.until() > grace.since()
        ? to(running.withGrace(grace), e -> e.beginGrace(grace))
        : complete(s, grace.verdict(), grace.intent(), s.exitStatus(), at);
  }

  /** A fault ends the attempt. */
  static Transition<JobStatus, JobEffects> end(JobStatus s, Verdict cause, Situation at) {
    return complete(s, cause, s.intent(), s.exitStatus(), at);
  }

  /** Its node has lost its function or tracker, or its host closes. That counts as no fault. */
  static Transition<JobStatus, JobEffects> displaced(
      JobStatus s, Verdict cause, String reason, Situation at) {
    boolean undisturbed = s instanceof Running running && running.grace() == null;
    return complete(s, cause, undisturbed ? Intent.toMove(reason) : s.intent(), s.exitStatus(), at);
  }

  /** The batch step has ended, or the holder of an allocation has ended that. */
  static Transition<JobStatus, JobEffects> exited(
      JobStatus s, Verdict cause, Optional<ExitStatus> status, Situation at) {
    return complete(s, cause, s.intent(), status, at);
  }

  static Transition<JobStatus, JobEffects> cancel(JobStatus s, Verdict cause, Situation at) {
    if (s instanceof Ended) {
      return to(s);
    } else if (at.isArray()) {
      return to(s, e -> e.cancelTasks(cause));
    } else if (s instanceof Staged old) {
      return old.cancelled() != null
          ? to(s)
          : recall(old.cancelledFor(cause), at).then(e -> e.cancelStaged(old.attempt(), cause));
    } else if (s instanceof Pending) {
      return conclude(s, cause, at);
    }
    return complete(s.unpreempted(cause), cause, s.intent().cancelled(cause), s.exitStatus(), at);
  }

  /** Somebody asks for another attempt. An administrator's request lifts an ended job's hold. */
  static Transition<JobStatus, JobEffects> requeue(JobStatus s, Requester by, Situation at) {
    Verdict cause = Verdict.cancelled(by.asked("requeued"));
    if (s instanceof Ended ended) {
      Transition<JobStatus, JobEffects> next = revive(ended, cause.reason(), at);
      return by.isAdministrator() ? next.first(JobEffects::liftHold) : next;
    }
    Transition<JobStatus, JobEffects> next =
        complete(s, cause, new Intent(Intent.Kind.REQUEUE, cause), s.exitStatus(), at);
    // It may be the end of its lease that has cancelled the job.
    return s.intent().isCancel() ? next.first(JobEffects::renewLease) : next;
  }

  /** The one way into COMPLETING. The first cause fixes the verdict, and the last the intent. */
  private static Transition<JobStatus, JobEffects> complete(
      JobStatus s, Verdict cause, Intent intent, Optional<ExitStatus> status, Situation at) {
    if (s instanceof Pending || s instanceof Ended) {
      return to(s);
    } else if (s instanceof Completing old) {
      return to(new Completing(s.restarts(), s.since(), old.verdict(), intent, status, old.ran()));
    }
    Verdict verdict = s instanceof Running r && r.grace() != null ? r.grace().verdict() : cause;
    return to(
        new Completing(s.restarts(), at.now(), verdict, intent, status, s instanceof Running),
        e -> e.beginToComplete(verdict),
        s instanceof AwaitingNodes ? JobEffects::abandonNodes : e -> e.terminate(verdict));
  }

  /** The last node is released, and the controller's prolog is no longer running. */
  static Transition<JobStatus, JobEffects> released(Completing s, boolean hasEpilog, Situation at) {
    return hasEpilog ? to(s, JobEffects::runControllerEpilog) : cleanedUp(s, at);
  }

  /** The one way out of COMPLETING. */
  static Transition<JobStatus, JobEffects> cleanedUp(Completing s, Situation at) {
    AfterAttempt after = AfterAttempt.of(s, at.id(), at.spec(), at.config());
    Consumer<JobEffects> close = e -> e.closeAttempt(s);
    if (after instanceof AfterAttempt.End end) {
      return conclude(s, end.verdict(), at).first(close);
    }
    AfterAttempt.Requeue again = (AfterAttempt.Requeue) after;
    Transition<JobStatus, JobEffects> next =
        restart(s, again.restarts(), again.backOff(), at).first(close);
    Hold hold = again.hold();
    return hold == null ? next : next.then(e -> e.hold(hold));
  }

  /** No task waits as part of its array any more. The verdict is there once all have ended. */
  static Transition<JobStatus, JobEffects> tasksChanged(
      JobStatus s, Optional<Verdict> verdict, Situation at) {
    boolean cancelled = verdict.isPresent() && verdict.get().state() == JobState.CANCELLED;
    if (s instanceof Pending && !cancelled) {
      return to(
          new TasksStarted(s.restarts(), at.now(), JobState.RUNNING),
          JobEffects::stopWaiting,
          JobEffects::liftHold,
          e -> e.record("none of its tasks is left waiting"),
          JobEffects::announceStart,
          JobEffects::reviewTasks);
    } else if (verdict.isEmpty() || s instanceof Ended) {
      return to(s);
    } else if (s.jobState() == JobState.RUNNING) {
      TasksStarted next = new TasksStarted(s.restarts(), at.now(), JobState.COMPLETING);
      return to(next, e -> e.record("its last task has ended"), JobEffects::reviewTasks);
    }
    return conclude(s, verdict.get(), at);
  }

  /** An ended job is requeued, or one of an ended array's tasks is. */
  static Transition<JobStatus, JobEffects> revive(Ended s, String cause, Situation at) {
    Restarts afresh = new Restarts(s.restarts().count() + 1, 0, 0, cause);
    return restart(s, afresh, Duration.ZERO, at).first(e -> e.revive(s.verdict(), cause));
  }

  private static Transition<JobStatus, JobEffects> restart(
      Decided s, Restarts restarts, Duration backOff, Situation at) {
    String cause = requireNonNull(restarts.reason());
    long backOffUntil = backOff.isZero() ? 0 : at.now() + backOff.toNanos();
    Blocked next = new Blocked(restarts, at.now(), backOffUntil, State.NO_DEADLINE);
    return to(next, e -> e.discardAttempt(s), e -> e.record(cause), JobEffects::beginToWait);
  }

  private static Transition<JobStatus, JobEffects> conclude(
      JobStatus s, Verdict verdict, Situation at) {
    Ended next = new Ended(s.restarts(), at.now(), verdict, s.exitStatus(), at.time());
    return to(next, JobEffects::liftOwnersHold, e -> e.announceEnd(verdict));
  }
}
