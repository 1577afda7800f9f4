package dev.muster.core.work;

import dev.muster.api.ClusterConfig;
import dev.muster.api.ExitStatus;
import dev.muster.api.NodeHold;
import dev.muster.api.StepId;
import dev.muster.api.Wait;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.JobContext;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.api.spi.StepContext;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** What one run of a hook is about. */
record HookCall(
    HookPoint point,
    long attempt,
    Optional<JobContext> job,
    Optional<ExitStatus> exitStatus,
    Optional<StepId> step,
    List<ProcessInfo> survivors) {

  static HookCall prolog(long attempt, JobContext job) {
    return new HookCall(
        HookPoint.PROLOG, attempt, Optional.of(job), Optional.empty(), Optional.empty(), List.of());
  }

  static HookCall epilog(long attempt, JobContext job, Optional<ExitStatus> status) {
    return new HookCall(
        HookPoint.EPILOG, attempt, Optional.of(job), status, Optional.empty(), List.of());
  }

  static HookCall unkillable(long attempt, StepContext step, List<ProcessInfo> survivors) {
    return new HookCall(
        HookPoint.UNKILLABLE,
        attempt,
        Optional.of(step.job()),
        Optional.empty(),
        Optional.of(step.id()),
        List.copyOf(survivors));
  }

  String name() {
    return switch (point) {
      case PROLOG -> "prolog";
      case EPILOG -> "epilog";
      case UNKILLABLE -> "unkillable hook";
    };
  }

  Duration timeout(ClusterConfig config) {
    return point == HookPoint.PROLOG ? config.prologTimeout() : config.epilogTimeout();
  }

  Wait.Kind waitKind() {
    return switch (point) {
      case PROLOG -> Wait.Kind.PROLOG;
      case EPILOG -> Wait.Kind.EPILOG;
      case UNKILLABLE -> Wait.Kind.CLEANUP;
    };
  }

  /** The hold that its failure places on the node, if any. */
  Optional<NodeHold.Cause> holdCause() {
    return switch (point) {
      case PROLOG -> Optional.of(NodeHold.Cause.PROLOG_FAILED);
      case EPILOG -> Optional.of(NodeHold.Cause.EPILOG_FAILED);
      case UNKILLABLE -> Optional.empty();
    };
  }
}
