package dev.muster.core.agent.work;

import static java.util.Optional.empty;

import dev.muster.api.ClusterConfig;
import dev.muster.api.ExitStatus;
import dev.muster.api.NodeHold.Cause;
import dev.muster.api.StepId;
import dev.muster.api.Wait.Kind;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.JobContext;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.api.spi.StepContext;
import dev.muster.core.shared.protocol.StepNumber;
import dev.muster.core.shared.protocol.Suspect;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What one run of a hook is about. The attempt is 0 if it is about the node alone. */
record HookCall(
    HookPoint point,
    long attempt,
    Optional<JobContext> job,
    Optional<ExitStatus> exitStatus,
    Optional<StepId> step,
    List<ProcessInfo> survivors,
    List<String> features) {

  static final String HEALTH_CHECK = "health check";
  static final String REBOOT_HOOK = "reboot hook";

  static HookCall ofJob(
      HookPoint point, long attempt, JobContext job, Optional<ExitStatus> status) {
    return new HookCall(point, attempt, Optional.of(job), status, empty(), List.of(), List.of());
  }

  static HookCall unkillable(long attempt, StepContext step, List<ProcessInfo> found) {
    var job = Optional.of(step.job());
    var id = Optional.of(step.id());
    return new HookCall(
        HookPoint.UNKILLABLE, attempt, job, empty(), id, List.copyOf(found), List.of());
  }

  static HookCall ofNode(HookPoint point, List<String> features) {
    return new HookCall(point, 0, empty(), empty(), empty(), List.of(), List.copyOf(features));
  }

  boolean bracketsJob() {
    return point == HookPoint.PROLOG || point == HookPoint.EPILOG;
  }

  NodeCall nodeCall(ClusterConfig config) {
    return switch (point) {
      case PROLOG -> call("prolog", Kind.PROLOG, config.prologTimeout(), Cause.PROLOG_FAILED);
      case EPILOG -> call("epilog", Kind.EPILOG, config.epilogTimeout(), Cause.EPILOG_FAILED);
      case UNKILLABLE -> call("unkillable hook", Kind.CLEANUP, config.epilogTimeout(), null);
      case HEALTH_CHECK ->
          call(
              HEALTH_CHECK,
              Kind.HEALTH_CHECK,
              config.healthCheckTimeout(),
              Cause.HEALTH_CHECK_FAILED);
      case REBOOT -> call(REBOOT_HOOK, Kind.REBOOT, config.resumeTimeout(), Cause.REBOOT_FAILED);
      case CONTROLLER_PROLOG, CONTROLLER_EPILOG ->
          throw new IllegalStateException(point + " is not a node's hook");
    };
  }

  private NodeCall call(String name, Kind kind, Duration timeout, @Nullable Cause cause) {
    String title = name + job.map(context -> " of job " + context.id()).orElse("");
    // No job may follow an epilog that has failed to clean up, whoever is to blame.
    Suspect suspect = point == HookPoint.PROLOG ? Suspect.of(job.orElseThrow().id()) : null;
    int number = step.map(StepNumber::of).orElse(StepNumber.NONE);
    return new NodeCall(title, name, suspect, kind, timeout, cause, attempt, number);
  }
}
