package dev.muster.core.agent.work;

import dev.muster.api.ClusterConfig;
import dev.muster.api.NodeHold;
import dev.muster.api.UnkillableStepAction;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.api.spi.StepContext;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.supervise.Inspection;
import java.util.List;
import java.util.Optional;

/** What the controller is told when a step survives SIGKILL, and when it goes after all. */
final class UnkillableNotices {
  private UnkillableNotices() {}

  /** The evidence, and then the hold if the configuration asks for one. */
  static List<Notice> found(
      ClusterConfig config, long attempt, StepContext step, List<ProcessInfo> survivors) {
    String time = Text.duration(config.unkillableStepTimeout());
    String who = survivors.isEmpty() ? "" : ": " + Inspection.summary(survivors);
    String what = "step " + step.id() + " of job " + step.job().id();
    String summary = Text.line(what + " survived SIGKILL for " + time + who);

    Notice evidence = new Notice.Captured(attempt, summary, Inspection.evidence(survivors));
    Notice hold =
        new Notice.Hold(
            NodeHold.Cause.UNKILLABLE_STEP, holdAuthor(step), summary, false, Optional.of(attempt));
    boolean drains = config.unkillableStepAction() != UnkillableStepAction.NONE;
    return drains ? List.of(evidence, hold) : List.of(evidence);
  }

  /** What lifts the hold, unless that is left to an administrator. */
  static Optional<Notice> gone(ClusterConfig config, StepContext step) {
    return config.unkillableStepAction() == UnkillableStepAction.DRAIN
        ? Optional.empty()
        : Optional.of(new Notice.Unhold(NodeHold.Cause.UNKILLABLE_STEP, holdAuthor(step)));
  }

  /** Two attempts of one job may be stuck on the same node, and each lifts only its own hold. */
  private static String holdAuthor(StepContext step) {
    int restarts = step.job().restarts();
    return "step " + step.id() + (restarts == 0 ? "" : " after restart " + restarts);
  }
}
