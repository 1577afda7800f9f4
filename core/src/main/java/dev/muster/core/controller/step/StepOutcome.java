package dev.muster.core.controller.step;

import dev.muster.api.ExitStatus;
import dev.muster.api.StepState;
import dev.muster.core.shared.protocol.Culprit;
import dev.muster.core.shared.protocol.Severity;
import dev.muster.core.shared.tree.Tally;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** How a step has ended, from its verdict if it has one and from what its nodes reported. */
record StepOutcome(StepState state, Optional<ExitStatus> status, @Nullable String reason) {
  static StepOutcome of(StepMachine step, Tally total) {
    Optional<ExitStatus> status = statusOf(step, total);
    Optional<String> sent =
        status.flatMap(ExitStatus::signal).map(signal -> step.signalCauses.get(signal.toString()));
    StepState state = step.verdict;
    if (state == null) {
      boolean stopped = status.isEmpty() || sent.isPresent() || Severity.wasKilled(total.status());
      state =
          stopped
              ? StepState.CANCELLED
              : status.get().succeeded() ? StepState.COMPLETED : StepState.FAILED;
    }
    if (state == StepState.COMPLETED) {
      return new StepOutcome(state, status, null);
    }
    String told = step.record.reason;
    if (status.isEmpty()) {
      return new StepOutcome(
          state, status, Objects.requireNonNullElse(told, "its nodes reported no exit status"));
    }
    Optional<String> culprit = culpritOf(step, total);
    String exit =
        culprit.orElse("it")
            + " ended with "
            + status.get()
            + sent.map(cause -> ", " + cause).orElse("");
    // The tasks that are left after a crash often hang until somebody ends the step.
    boolean crashed =
        culprit.isPresent()
            && sent.isEmpty()
            && (state == StepState.CANCELLED || state == StepState.TIMEOUT);
    return new StepOutcome(
        state, status, told == null ? exit : crashed ? told + "; " + exit : told);
  }

  /** The success of the nodes that reported is not that of a step which has lost others. */
  private static Optional<ExitStatus> statusOf(StepMachine step, Tally total) {
    return step.id.isExtern()
        ? Optional.of(ExitStatus.SUCCESS)
        : Severity.status(total.status())
            .filter(status -> !status.succeeded() || step.record.lostNodes.isEmpty());
  }

  private static Optional<String> culpritOf(StepMachine step, Tally total) {
    Grant grant = step.grant;
    return grant == null
        ? Optional.empty()
        : Culprit.decode(total.culprit(), grant.shares().size())
            .map(
                culprit ->
                    "on "
                        + grant.shares().get(culprit.nodeRank()).node().name()
                        + (step.id.isBatch() ? ", it" : ", task " + culprit.task()));
  }
}
