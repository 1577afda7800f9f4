package dev.muster.core.controller.step;

import static dev.muster.core.shared.state.Transition.to;

import dev.muster.api.ExitStatus;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.step.StepStatus.Completing;
import dev.muster.core.controller.step.StepStatus.Ended;
import dev.muster.core.controller.step.StepStatus.Pending;
import dev.muster.core.controller.step.StepStatus.Running;
import dev.muster.core.controller.step.StepStatus.Started;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.state.State;
import dev.muster.core.shared.state.Transition;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The life of a step, in its usual order: one function for each event. */
final class StepTransitions {
  private StepTransitions() {}

  static StepStatus requested(long now) {
    return new Pending(now, State.NO_DEADLINE);
  }

  /** Other steps hold what this one needs. */
  static Transition<StepStatus, StepEffects> awaitRoom(StepSpec spec, long now) {
    Pending next = new Pending(now, after(now, spec.maxWait()));
    return to(next, e -> e.record(Pending.REASON), StepEffects::storeLaunch);
  }

  static Transition<StepStatus, StepEffects> launch(Grant grant, StepSpec spec, long now) {
    return to(
        new Running(grant, now, after(now, spec.timeLimit()), null),
        StepEffects::recordLaunch,
        StepEffects::storeLaunch,
        StepEffects::launch);
  }

  /** The batch step of a staged job has started without an order. */
  static Transition<StepStatus, StepEffects> launchedByNode(Grant grant, long now) {
    return to(new Running(grant, now, State.NO_DEADLINE, null), StepEffects::adopt);
  }

  static Transition<StepStatus, StepEffects> signal(StepStatus s, Delivery delivery) {
    return s instanceof Started ? to(s, e -> e.signal(delivery)) : to(s);
  }

  /** A node says what went wrong, before its result arrives. */
  static Transition<StepStatus, StepEffects> trouble(
      StepStatus s, Notice.StepTrouble trouble, String message, StepSpec spec, long now) {
    if (s instanceof Running running && trouble.status().isPresent()) {
      var next = new Completing(running.grant(), now, StepState.FAILED, message, trouble.status());
      return to(next, e -> e.record(message), StepEffects::withdrawLaunch, StepEffects::kill);
    }
    return switch (trouble.trouble()) {
      case REMARK ->
          s instanceof Running running && s.reason() == null
              ? to(new Running(running.grant(), s.since(), s.deadline(), message))
              : to(s);
      case STEP_FAILED -> kill(s, StepState.FAILED, message, now);
      case OUT_OF_MEMORY -> kill(s, StepState.OUT_OF_MEMORY, message, now);
      case STEP_TIMEOUT -> s.deadline() == State.NO_DEADLINE ? to(s) : deadline(s, spec, now);
      case NODE_FAULT, JOB_TIMEOUT, MISPLACED, HOST_CLOSED ->
          to(s); // The step ends with its attempt.
    };
  }

  static Transition<StepStatus, StepEffects> deadline(StepStatus s, StepSpec spec, long now) {
    if (s instanceof Pending) {
      String wait = Text.duration(spec.maxWait().orElseThrow());
      return kill(s, StepState.CANCELLED, "its CPUs were not free within " + wait, now);
    }
    String limit = Text.duration(spec.timeLimit().orElseThrow());
    return kill(s, StepState.TIMEOUT, "it reached its time limit of " + limit, now);
  }

  /** The step is to end, while its job goes on. */
  static Transition<StepStatus, StepEffects> kill(
      StepStatus s, StepState verdict, String reason, long now) {
    Transition<StepStatus, StepEffects> next = condemn(s, verdict, reason, now);
    return s instanceof Running ? next.then(StepEffects::kill) : next;
  }

  /** The first cause fixes the verdict. If the job ends, its order to terminate kills the tasks. */
  static Transition<StepStatus, StepEffects> condemn(
      StepStatus s, StepState verdict, String reason, long now) {
    if (s instanceof Pending) {
      return end(new Ended(now, StepState.CANCELLED, Optional.empty(), reason), null);
    } else if (s instanceof Running running) {
      String failure = verdict == StepState.COMPLETED ? null : reason;
      Completing next = new Completing(running.grant(), now, verdict, failure, Optional.empty());
      return to(next, e -> e.record(reason), StepEffects::withdrawLaunch);
    }
    return to(s);
  }

  /** A node has failed or has finished with the whole job, so it is no longer waited for. */
  static Transition<StepStatus, StepEffects> nodeLeft(StepStatus s, Node node, boolean failed) {
    int rank = s instanceof Started started ? started.grant().nodes().rankOf(node.index()) : -1;
    return rank < 0 ? to(s) : to(s, e -> e.excuse(node, rank, failed));
  }

  /** Every node has reported or is gone. */
  static Transition<StepStatus, StepEffects> reported(Started s, StepOutcome got, long now) {
    StepState state = s instanceof Completing early ? early.verdict() : got.state();
    Optional<ExitStatus> status =
        s instanceof Completing early ? early.abort().or(got::status) : got.status();
    return end(new Ended(now, state, status, got.reason(state, s.reason())), s.grant());
  }

  private static Transition<StepStatus, StepEffects> end(Ended next, @Nullable Grant held) {
    String cause = Objects.requireNonNullElse(next.reason(), "its tasks are done");
    return to(next, e -> e.record(cause), e -> e.announceEnd(held));
  }

  static long after(long start, Optional<Duration> limit) {
    return limit.isPresent() ? start + limit.get().toNanos() : State.NO_DEADLINE;
  }
}
