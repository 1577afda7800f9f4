package dev.muster.core.agent.work;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableList;
import dev.muster.api.Program;
import dev.muster.api.spi.Address;
import dev.muster.core.agent.uplink.NoticeQueue;
import dev.muster.core.shared.barrier.BarrierFrame;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.protocol.Pulse;
import dev.muster.core.shared.protocol.StepRef;
import dev.muster.core.shared.tree.Consumption;
import dev.muster.core.shared.tree.Position;
import dev.muster.core.shared.tree.StepResult;
import dev.muster.core.shared.wire.Frame;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** All attempts on this node. It carries out orders, and refuses those of revoked attempts. */
public final class Attempts {
  /** More handovers in one packet would only have the controller wait for them. */
  private static final int MAX_LINGERING = 64;

  final RevokedAttempts revoked;
  final Vacancies vacancies;
  private final AgentContext agent;
  private final EarlyFrames early;
  private final StagedLaunches staged;
  private final Map<Long, JobWork> byAttempt = new LinkedHashMap<>();
  private final List<Awaited> awaitedReleases = new ArrayList<>(0);
  private boolean reconciled;
  private boolean stopping;
  private @Nullable Runnable whenAtRest;

  private record Awaited(Set<Long> attempts, Runnable then) {
    boolean isOverWith(long released) {
      boolean over = attempts.remove(released) && attempts.isEmpty();
      if (over) {
        then.run();
      }
      return over;
    }
  }

  public Attempts(AgentContext agent, Runnable requestPulse) {
    this.agent = agent;
    this.revoked = new RevokedAttempts(agent.notices, requestPulse);
    this.early = new EarlyFrames(agent.machine);
    this.staged = new StagedLaunches(agent);
    this.vacancies = new Vacancies(agent, staged);
    agent.notices.beforeWithdrawal(this::returnStaged);
  }

  /** Reads an earlier agent's attempts, and returns what sets them going again. */
  public Runnable restore(Recovered stored) {
    List<Runnable> recoveries = WorkFacts.restore(agent, this, stored);
    revoked.restore();
    return () -> recoveries.forEach(Runnable::run);
  }

  void add(JobWork work) {
    byAttempt.put(work.attempt, work);
    if (work.isEnding()) {
      revoked.add(work.attempt);
    }
  }

  /** Whether a job that is ending, or else one that is not, has a step that is no function. */
  public boolean hasProcesses(boolean ending) {
    return all().stream()
        .filter(work -> work.isEnding() == ending)
        .flatMap(work -> work.steps.values().stream())
        .anyMatch(step -> step.launch.spec().program().kind() != Program.Kind.FUNCTION);
  }

  Collection<JobWork> all() {
    return byAttempt.values();
  }

  /** The attempts that have anything here, the staged ones included. */
  public List<Long> ids() {
    return ImmutableList.<Long>builder()
        .addAll(byAttempt.keySet())
        .addAll(staged.attempts())
        .build();
  }

  public boolean hasBegunOrNeverWill(StepRef step) {
    JobWork work = byAttempt.get(step.attempt());
    return work != null ? work.hasSeen(step.number()) : isRevoked(step.attempt());
  }

  /** Returns false if the order cannot be carried out yet. */
  public boolean carryOut(Order order, Position position) {
    if (order instanceof Order.Terminate terminate) {
      terminate(terminate);
      return true;
    }
    if (order instanceof Order.Measure measure) {
      measure(measure, position);
      return true;
    }
    if (order instanceof Order.Stage
        || order instanceof Order.Join
        || order instanceof Order.Recall) {
      aboutStaging(order);
      return true;
    }
    agent.committer.urge(); // Only the order to terminate is repeated by pulses.
    JobWork work = byAttempt.get(order.attempt());
    if (order instanceof Order.SendSignal signal) {
      return work != null ? work.signal(signal) : isRevoked(order.attempt());
    }
    if (order instanceof Order.Limit && revoked.hasTimedOut(order.attempt())) {
      return false; // A receipt would have the controller confirm a limit that came too late.
    }
    if (isRevoked(order.attempt())) {
      return true;
    }
    if (work == null) {
      work = new JobWork(agent, this, order.attempt(), WorkTransitions.FIRST);
      add(work);
    }
    if (order instanceof Order.Prepare prepare) {
      work.handle(state -> WorkTransitions.prepare(state, prepare.job()));
    } else if (order instanceof Order.Launch launch) {
      work.launch(launch, position);
      early.launched(launch.step(), this::onBarrierFrame);
    } else if (order instanceof Order.Kill kill) {
      work.kill(kill.step(), position);
    } else if (order instanceof Order.Limit limit) {
      work.on(state -> WorkTransitions.limit(state, limit));
    }
    return true;
  }

  private void aboutStaging(Order order) {
    JobWork work = byAttempt.get(order.attempt());
    if (order instanceof Order.Stage stage && work == null && !isRevoked(order.attempt())) {
      staged.keep(stage);
      vacancies.releaseOne();
    } else if (order instanceof Order.Join join && work != null) {
      work.line = join.line();
    } else if (order instanceof Order.Recall) {
      vacancies.releaseAll();
      agent.notices.stopLingering(); // If it has started, that is the answer.
      if (work == null) {
        terminate(new Order.Terminate(order.attempt(), Optional.empty()));
      }
    }
  }

  /** Tells the controller of an end on the short path, and gives its place to a staged launch. */
  void finish(JobWork work, Notice.Finished finished, boolean mayHandOver) {
    StagedLaunches.Kept next =
        mayHandOver && work.line != 0 && !stopping ? staged.take(work.line) : null;
    if (next == null) {
      agent.notices.send(finished);
      agent.tree.finish(finished);
      return;
    }
    long waited = agent.machine.now() - next.since();
    Order.Launch launch = next.launchAfter(waited);
    JobWork successor = new JobWork(agent, this, launch.attempt(), WorkTransitions.FIRST);
    successor.line = work.line;
    add(successor);
    var handover = new Notice.Handover(launch.attempt(), waited, finished);
    NoticeQueue.Entry sent =
        agent.notices.sendSoon(handover, Math.min(MAX_LINGERING, staged.attempts().size()));
    vacancies.handedOver(sent);
    // The controller would drop the result of a step that it does not know to have started.
    successor.reports.follow(sent);
    agent.tree.finish(finished);
    successor.launch(launch, Position.direct(0));
  }

  /** The node takes no more work, so it gives back what is staged, and hands over no place. */
  private void returnStaged() {
    byAttempt.values().forEach(work -> work.line = 0);
    vacancies.releaseAll();
    for (long attempt : List.copyOf(staged.attempts())) {
      terminate(new Order.Terminate(attempt, Optional.empty()));
    }
  }

  public void onBarrierFrame(Address from, Frame frame) {
    if (from.role() == Address.Role.NODE) {
      onBarrierFrame(from, BarrierFrame.read(frame));
    }
  }

  private void onBarrierFrame(Address from, BarrierFrame frame) {
    JobWork work = byAttempt.get(frame.step().attempt());
    if (!hasBegunOrNeverWill(frame.step())) {
      early.keep(from, frame);
    } else if (work != null) {
      StepBarriers.onFrame(agent, work, from, frame);
    }
  }

  /** Compares what should be here with what is. */
  public void reconcile(Pulse pulse) {
    revoked.follow(pulse);
    Set<Long> ending = new HashSet<>();
    for (Order.Terminate order : pulse.ending()) {
      ending.add(order.attempt());
      terminate(order);
    }
    for (long attempt : ids()) {
      if (revoked.isUnlisted(attempt)) {
        terminate(new Order.Terminate(attempt, Optional.empty()));
      }
    }
    revoked.forgetUnlisted(attempt -> ending.contains(attempt) || byAttempt.containsKey(attempt));
    if (!reconciled) {
      reconciled = true;
      agent.intents.ownerIsKnown();
      List.copyOf(byAttempt.values()).forEach(work -> work.handle(WorkTransitions::reconciled));
    }
  }

  @Nullable JobWork find(Predicate<JobWork> which) {
    return byAttempt.values().stream().filter(which).findFirst().orElse(null);
  }

  boolean hasReconciled() {
    return reconciled;
  }

  /**
   * Kills everything, takes nothing new, and calls back when the cleanup has gone as far as it can.
   */
  public void stop(NoticeQueue.Entry leaving, Runnable then) {
    stopping = true;
    for (long attempt : List.copyOf(byAttempt.keySet())) {
      revoked.add(attempt);
      JobWork work = requireNonNull(byAttempt.get(attempt));
      work.reports.follow(leaving); // Or the job would be blamed for its end.
      work.terminate(new Order.Terminate(attempt, Optional.empty()), RunStatus.Ending.AT_ONCE);
    }
    agent.intents.ownerIsKnown();
    whenAtRest = then;
    progressed();
  }

  /**
   * Sends what steps have logged, since the controller takes nothing more once the agent leaves.
   */
  public void flushLogs() {
    byAttempt.values().forEach(work -> work.steps.values().forEach(step -> step.pipes.flushLog()));
  }

  /** Calls back when every attempt that is here now has been released. */
  public void afterPresentAttempts(Runnable then) {
    if (byAttempt.isEmpty()) {
      then.run();
    } else {
      awaitedReleases.add(new Awaited(new HashSet<>(byAttempt.keySet()), then));
    }
  }

  void remove(long attempt) {
    byAttempt.remove(attempt);
    awaitedReleases.removeIf(awaited -> awaited.isOverWith(attempt));
  }

  void progressed() {
    Runnable then = whenAtRest;
    if (then != null && byAttempt.values().stream().allMatch(JobWork::isAtRest)) {
      whenAtRest = null;
      then.run();
    }
  }

  /** The controller asks only the nodes whose result it lacks, so that may be on its way. */
  private void measure(Order.Measure order, Position position) {
    Consumer<Consumption> answer =
        used -> agent.tree.report(order.key(), position, StepResult.of(used), () -> {});
    JobWork work = byAttempt.get(order.attempt());
    StepRun step = work == null ? null : work.steps.get(order.step().number());
    if (step != null) {
      step.effects().measure(answer);
    } else {
      Optional<StepResult> result = agent.tree.unconfirmedResult(order.step().key());
      answer.accept(result.map(StepResult::used).orElse(Consumption.UNKNOWN));
    }
  }

  private void terminate(Order.Terminate order) {
    staged.drop(order.attempt());
    boolean first = revoked.add(order.attempt());
    JobWork work = byAttempt.get(order.attempt());
    if (work != null && first) {
      work.terminate(order, RunStatus.Ending.WITH_GRACE);
    } else if (work != null) {
      work.reports.hurry(); // It may have ended itself, and be holding its result back.
    } else if (first) {
      agent.notices.send(new Notice.Released(order.attempt()));
    }
  }

  private boolean isRevoked(long attempt) {
    return stopping || revoked.contains(attempt);
  }
}
