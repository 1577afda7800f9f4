package dev.muster.core.agent.work;

import dev.muster.api.ClusterConfig;
import dev.muster.api.ExitStatus;
import dev.muster.api.NodeHold;
import dev.muster.api.StepId;
import dev.muster.api.Wait;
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

  static HookCall ofJob(
      HookPoint point, long attempt, JobContext job, Optional<ExitStatus> status) {
    return new HookCall(
        point, attempt, Optional.of(job), status, Optional.empty(), List.of(), List.of());
  }

  static HookCall unkillable(long attempt, StepContext step, List<ProcessInfo> survivors) {
    return new HookCall(
        HookPoint.UNKILLABLE,
        attempt,
        Optional.of(step.job()),
        Optional.empty(),
        Optional.of(step.id()),
        List.copyOf(survivors),
        List.of());
  }

  static HookCall ofNode(HookPoint point, List<String> features) {
    return new HookCall(
        point,
        0,
        Optional.empty(),
        Optional.empty(),
        Optional.empty(),
        List.of(),
        List.copyOf(features));
  }

  boolean bracketsJob() {
    return point == HookPoint.PROLOG || point == HookPoint.EPILOG;
  }

  NodeCall nodeCall(ClusterConfig config) {
    return switch (point) {
      case PROLOG ->
          nodeCall(
              "prolog", Wait.Kind.PROLOG, config.prologTimeout(), NodeHold.Cause.PROLOG_FAILED);
      case EPILOG ->
          nodeCall(
              "epilog", Wait.Kind.EPILOG, config.epilogTimeout(), NodeHold.Cause.EPILOG_FAILED);
      case UNKILLABLE ->
          nodeCall("unkillable hook", Wait.Kind.CLEANUP, config.epilogTimeout(), null);
      case HEALTH_CHECK ->
          nodeCall(
              Maintenance.HEALTH_CHECK,
              Wait.Kind.HEALTH_CHECK,
              config.healthCheckTimeout(),
              NodeHold.Cause.HEALTH_CHECK_FAILED);
      case REBOOT ->
          nodeCall(
              ChangeEffects.REBOOT_HOOK,
              Wait.Kind.REBOOT,
              config.resumeTimeout(),
              NodeHold.Cause.REBOOT_FAILED);
      case CONTROLLER_PROLOG, CONTROLLER_EPILOG ->
          throw new IllegalStateException(point + " is not a node's hook");
    };
  }

  private NodeCall nodeCall(
      String name, Wait.Kind kind, Duration timeout, NodeHold.@Nullable Cause cause) {
    String title = name + job.map(context -> " of job " + context.id()).orElse("");
    return new NodeCall(
        title,
        name,
        // No job may follow an epilog that has failed to clean up, whoever is to blame.
        point == HookPoint.PROLOG ? Suspect.of(job.orElseThrow().id()) : null,
        kind,
        timeout,
        cause,
        attempt,
        step.map(StepNumber::of).orElse(StepNumber.NONE));
  }
}
