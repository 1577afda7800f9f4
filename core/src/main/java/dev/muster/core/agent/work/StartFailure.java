package dev.muster.core.agent.work;

import dev.muster.api.ExitStatus;
import dev.muster.api.StepId;
import dev.muster.core.shared.loop.Outcome;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.protocol.Notice.Trouble;
import dev.muster.core.shared.protocol.Suspect;
import dev.muster.spi.proctrack.StartException;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Decides who is to blame for a step that got no container.
 *
 * @param status what its tasks are reported with if the job is at fault; null if the node is
 * @param holdAuthor the author of the hold on the node; null if the node stays in service
 */
record StartFailure(String message, @Nullable ExitStatus status, @Nullable String holdAuthor) {
  /** The author of a hold for a step that could not be recovered, which is no job's doing. */
  private static final String RECOVERY = "launch";

  /** EMFILE, ENFILE, EAGAIN and ENOMEM, which the JDK reports only in the C library's words. */
  private static final Pattern SHORTAGE =
      Pattern.compile(
          "Too many open files|Resource temporarily unavailable|Cannot allocate memory"
              + "|unable to create native thread");

  static StartFailure of(StepId step, Outcome<?> outcome) {
    StartException refusal = outcome.failure() instanceof StartException known ? known : null;
    String what =
        refusal == null || refusal.isPartway()
            ? " failed while it was starting, and some of it may have run: "
            : " could not start: ";
    String message = "step " + step + what + outcome.error();
    if (refusal != null && !refusal.drainsNode()) {
      return new StartFailure(message, refusal.isNodeFault() ? null : refusal.exitStatus(), null);
    }
    // A shortage passes, so it only pauses the node. If a job meets one in a step of its own, its
    // tasks have most likely caused it, and would do so again on any other node.
    boolean shortage = SHORTAGE.matcher(message).find();
    return shortage && step.number().isPresent()
        ? new StartFailure(message, StartException.jobFault(message).exitStatus(), null)
        : new StartFailure(message, null, Suspect.of(step.job()).pausing(shortage).author());
  }

  static StartFailure ofRecovery(StepId step, Outcome<?> outcome) {
    return new StartFailure(
        "step " + step + " could not be recovered: " + outcome.error(), null, RECOVERY);
  }

  static StartFailure overdue(StepId step, NodePlugins.Tracker tracker, boolean recovering) {
    String message =
        "tracker %s did not %s step %s within %s"
            .formatted(
                tracker.name(),
                recovering ? "recover" : "finish starting",
                step,
                Text.duration(tracker.startTimeout()));
    return new StartFailure(message, null, recovering ? RECOVERY : Suspect.of(step.job()).author());
  }

  Trouble trouble() {
    return status == null ? Trouble.NODE_FAULT : Trouble.STEP_FAILED;
  }
}
