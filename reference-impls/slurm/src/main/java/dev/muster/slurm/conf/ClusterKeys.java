package dev.muster.slurm.conf;

import dev.muster.api.PrologFlag;
import dev.muster.api.ReturnToService;
import dev.muster.api.UnkillableStepAction;
import dev.muster.api.spi.HookPoint;
import dev.muster.slurm.text.Units;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** The keys that hold for the whole cluster. A new key is one line here. */
final class ClusterKeys {
  /** Stands for "no limit": every wait has a deadline. */
  private static final Duration UNLIMITED = Duration.ofDays(365);

  static final Keys<Settings> KEYS =
      new Keys<Settings>()
          .add("ClusterName", (s, v) -> s.config.clusterName(v))
          .add("KillWait", (s, v) -> s.config.killWait(duration(v)))
          .add("CoreDumpGrace", (s, v) -> s.config.coreDumpGrace(duration(v)))
          .add("UnkillableStepTimeout", (s, v) -> s.config.unkillableStepTimeout(duration(v)))
          .add("UnkillableStepAction", (s, v) -> s.config.unkillableStepAction(unkillable(v)))
          .add("UnkillableStepProgram", (s, v) -> s.replaceScript(HookPoint.UNKILLABLE, v))
          .add("Prolog", (s, v) -> s.addScript(HookPoint.PROLOG, v))
          .add("Epilog", (s, v) -> s.addScript(HookPoint.EPILOG, v))
          .add("PrologTimeout", (s, v) -> s.prologTimeout(timeout(v)))
          .add("EpilogTimeout", (s, v) -> s.epilogTimeout(timeout(v)))
          .add("PrologEpilogTimeout", (s, v) -> s.hookTimeout(timeout(v)))
          .add("PrologFlags", ClusterKeys::prologFlags)
          .add("KeepHungHooks", (s, v) -> s.config.keepHungHooks(Units.yesOrNo(v)))
          .add("PluginTimeout", (s, v) -> s.config.pluginTimeout(duration(v)))
          .add("ProctrackType", (s, v) -> s.processTracking(proctrack(v)))
          .add("SlurmdTimeout", (s, v) -> s.config.nodeTimeout(timeout(v)))
          .add("ReturnToService", (s, v) -> s.config.returnToService(returnToService(v)))
          .add("TreeWidth", (s, v) -> s.config.treeWidth(Units.count(v)))
          .add("RelayTimeout", (s, v) -> s.config.relayTimeout(duration(v)))
          .add("RetryInterval", (s, v) -> s.config.retryInterval(duration(v)))
          .add("JobRequeue", (s, v) -> s.config.requeue(Units.yesOrNo(v)))
          .add("MaxBatchRequeue", (s, v) -> s.config.maxRequeues(limit(v, 1_000_000)))
          .add("KillOnBadExit", (s, v) -> s.config.killOnBadExit(Units.yesOrNo(v)))
          .add("OverlapSteps", (s, v) -> s.config.overlapSteps(Units.yesOrNo(v)))
          .add("DefMemPerCPU", (s, v) -> s.config.defaultMemoryPerCpuMb(memory(v)))
          .add("MaxJobCount", (s, v) -> s.config.maxJobCount(limit(v, Integer.MAX_VALUE)))
          .add("MaxStepCount", (s, v) -> s.config.maxStepCount(limit(v, 1_000_000_000)))
          .add("MaxTasksPerNode", (s, v) -> s.config.maxTasksPerNode(limit(v, 65_536)))
          .add("EndedJobsKept", (s, v) -> s.config.endedJobsKept(Units.count(v)))
          .add("StreamWindow", (s, v) -> s.config.streamWindow(Units.count(v)))
          .add("OutputRetention", (s, v) -> s.config.outputRetention(duration(v)))
          .ignore(OtherSlurmKeys.CLUSTER)
          .ignore(
              "NodeName PartitionName NodeSet DownNodes"); // Read elsewhere; here to be suggested.

  private ClusterKeys() {}

  private static Duration duration(String value) {
    return Units.isUnlimited(value) ? UNLIMITED : Units.seconds(value);
  }

  /** As {@link #duration}, for the keys in which Slurm takes zero as no limit. */
  private static Duration timeout(String value) {
    Duration timeout = duration(value);
    return timeout.isZero() ? UNLIMITED : timeout;
  }

  private static int limit(String value, int unlimited) {
    return Units.isUnlimited(value) ? unlimited : Units.count(value);
  }

  private static long memory(String value) {
    return Units.isUnlimited(value) ? 0 : Units.mebibytes(value);
  }

  private static UnkillableStepAction unkillable(String value) {
    return switch (Units.plain(value)) {
      case "drain_until_gone" -> UnkillableStepAction.DRAIN_UNTIL_GONE;
      case "drain" -> UnkillableStepAction.DRAIN;
      case "none" -> UnkillableStepAction.NONE;
      default -> throw Units.expected(value, "drain_until_gone, drain or none");
    };
  }

  private static ReturnToService returnToService(String value) {
    return switch (value) {
      case "0" -> ReturnToService.NEVER;
      case "1" -> ReturnToService.IF_SILENT;
      case "2" -> ReturnToService.ALWAYS;
      default -> throw Units.expected(value, "0, 1 or 2");
    };
  }

  private static String proctrack(String value) {
    String name = Units.plain(value).replaceFirst("^proctrack/", "");
    if (!Set.of("cgroup", "pgid", "linuxproc").contains(name)) {
      throw Units.expected(value, "proctrack/cgroup, proctrack/pgid or proctrack/linuxproc");
    }
    return name;
  }

  private static void prologFlags(Settings settings, String value) {
    List<PrologFlag> flags = new ArrayList<>();
    for (String name : Keys.list(value)) {
      flags.add(
          switch (Units.plain(name)) {
            case "alloc" -> PrologFlag.ALLOC;
            case "contain" -> PrologFlag.CONTAIN;
            case "deferbatch" -> PrologFlag.DEFER_BATCH;
            case "nohold" -> PrologFlag.NO_HOLD;
            case "serial" -> PrologFlag.SERIAL;
            case "x11", "runinjob" -> onlyImplies(settings, name, PrologFlag.CONTAIN);
            case "forcerequeueonfail" -> onlyImplies(settings, name, PrologFlag.ALLOC);
            default -> throw Units.expected(name, "Alloc, Contain, DeferBatch, NoHold or Serial");
          });
    }
    settings.config.prologFlags(flags.toArray(new PrologFlag[0]));
  }

  private static PrologFlag onlyImplies(Settings settings, String name, PrologFlag implied) {
    settings.withoutEffect.add("PrologFlags=" + name);
    return implied;
  }
}
