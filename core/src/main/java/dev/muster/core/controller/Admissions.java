package dev.muster.core.controller;

import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.SchedulerException;
import dev.muster.api.spi.Admission;
import dev.muster.api.spi.AdmissionRequest;
import dev.muster.core.controller.job.JobMachine;
import dev.muster.core.controller.job.Jobs;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Outcome;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Passes submissions by the host's {@link Admission}, several at once but keeping their order. */
final class Admissions {
  private static final int MAX_WAITING = 1 << 20;

  /** Each call may block a thread. */
  private static final int MAX_CALLS = 32;

  private final Machine machine;
  private final Requests requests;
  private final Jobs jobs;
  private final @Nullable Admission admission;
  private final Deque<Submission> waiting = new ArrayDeque<>();
  private final Deque<Submission> asked = new ArrayDeque<>();

  private static final class Submission {
    final JobSpec spec;
    final CompletableFuture<Job> reply;
    @Nullable Outcome<JobSpec> answer;

    Submission(JobSpec spec, CompletableFuture<Job> reply) {
      this.spec = spec;
      this.reply = reply;
    }
  }

  Admissions(Machine machine, Requests requests, Jobs jobs, @Nullable Admission admission) {
    this.machine = machine;
    this.requests = requests;
    this.jobs = jobs;
    this.admission = admission;
  }

  void submit(JobSpec spec, CompletableFuture<Job> reply) {
    // A repeat gets the first answer, even if the host would not admit the job a second time.
    if (admission == null || jobs.submittedBefore(spec).isPresent()) {
      queue(spec, false, reply);
    } else if (waiting.size() == MAX_WAITING) {
      throw new SchedulerException(
          SchedulerException.Code.LIMIT, MAX_WAITING + " jobs are waiting for admission");
    } else {
      waiting.addLast(new Submission(spec, reply));
      advance(admission);
    }
  }

  private void advance(Admission plugin) {
    for (Outcome<JobSpec> answer;
        !asked.isEmpty() && (answer = asked.getFirst().answer) != null; ) {
      Submission first = asked.removeFirst();
      JobSpec admitted = answer.value();
      if (admitted == null) {
        machine.fail(
            first.reply,
            new SchedulerException(
                SchedulerException.Code.REFUSED, "the job was not admitted: " + answer.error()));
      } else {
        boolean heldByHost = admitted.held() && !toJudge(first.spec).held();
        JobSpec spec = withUserOf(first.spec, admitted);
        queue(
            isHeldByUser(first.spec) ? spec.toBuilder().held(true).build() : spec,
            heldByHost,
            first.reply);
        requests.awaitCommit(first.reply);
      }
    }
    while (!waiting.isEmpty() && asked.size() < MAX_CALLS) {
      Submission next = waiting.removeFirst();
      asked.addLast(next);
      machine
          .plugins()
          .of(plugin)
          .<JobSpec>callWithin(
              machine.config().pluginTimeout(),
              () -> plugin.admit(AdmissionRequest.of(toJudge(next.spec))),
              answer -> {
                next.answer = answer;
                advance(plugin);
              });
    }
  }

  /** A user's own hold would mask the admission's, and the user could then lift both. */
  private static JobSpec toJudge(JobSpec spec) {
    return isHeldByUser(spec) ? spec.toBuilder().held(false).build() : spec;
  }

  private static boolean isHeldByUser(JobSpec spec) {
    return spec.held() && spec.runAsUser().orElse(false);
  }

  /** A job with no user would run as its agent's, and be out of its submitter's hands. */
  private static JobSpec withUserOf(JobSpec submitted, JobSpec admitted) {
    if (submitted.user().isEmpty()) {
      return admitted;
    }
    JobSpec.Builder job = admitted.toBuilder().user(admitted.user().orElse(submitted.user().get()));
    admitted.runAsUser().or(submitted::runAsUser).ifPresent(job::runAsUser);
    return job.build();
  }

  private void queue(JobSpec spec, boolean heldByHost, CompletableFuture<Job> reply) {
    try {
      boolean hold = heldByHost && jobs.submittedBefore(spec).isEmpty();
      JobMachine job = jobs.submit(spec);
      if (hold) {
        job.requests().holdOnAdmission();
      }
      machine.complete(reply, jobs.views().handle(job));
    } catch (SchedulerException refusal) {
      machine.fail(reply, refusal);
    }
  }
}
