package dev.muster.core.shared.protocol;

import dev.muster.api.ClusterConfig;
import dev.muster.api.PrologFlag;
import dev.muster.api.ReturnToService;
import dev.muster.api.UnkillableStepAction;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;

/** Encodes the part of a configuration that agents are told. */
public final class ConfigCodec {
  private ConfigCodec() {}

  public static void put(WireWriter out, ClusterConfig config) {
    out.putString(config.clusterName());
    Fields.putDuration(out, config.killWait());
    Fields.putDuration(out, config.coreDumpGrace());
    Fields.putDuration(out, config.unkillableStepTimeout());
    Fields.putEnum(out, config.unkillableStepAction());
    Fields.putDuration(out, config.prologTimeout());
    Fields.putDuration(out, config.epilogTimeout());
    out.putBoolean(config.keepHungHooks());
    Fields.putList(out, config.prologFlags(), (flag, record) -> Fields.putEnum(record, flag));
    Fields.putDuration(out, config.pluginTimeout());
    Fields.putDuration(out, config.nodeTimeout());
    out.putInt(config.treeWidth());
    Fields.putDuration(out, config.relayTimeout());
    Fields.putDuration(out, config.retryInterval());
    out.putInt(config.streamWindow());
    Fields.putDuration(out, config.outputRetention());
    Fields.putDuration(out, config.healthCheckInterval());
    Fields.putDuration(out, config.healthCheckTimeout());
    Fields.putDuration(out, config.resumeTimeout());
    Fields.putDuration(out, config.suspendTime());
    Fields.putDuration(out, config.suspendTimeout());
    Fields.putEnum(
        out.putString(config.suspendExcludedNodes().toString()), config.returnToService());
    out.putBoolean(config.requeue()).putInt(config.maxRequeues());
    out.putBoolean(config.killOnBadExit()).putBoolean(config.overlapSteps());
    out.putLong(config.defaultMemoryPerCpuMb())
        .putInt(config.maxJobCount())
        .putInt(config.maxStepCount());
    out.putInt(config.maxTasksPerNode()).putInt(config.endedJobsKept());
    Fields.putDuration(out, config.minJobAge());
    Fields.putDuration(out, config.archiveRetention());
    out.putBoolean(config.healthChecksOnlyWhenIdle());
  }

  public static ClusterConfig get(WireReader in) {
    return ClusterConfig.builder()
        .clusterName(in.getString())
        .killWait(Fields.getDuration(in))
        .coreDumpGrace(Fields.getDuration(in))
        .unkillableStepTimeout(Fields.getDuration(in))
        .unkillableStepAction(Fields.getEnum(in, UnkillableStepAction.class))
        .prologTimeout(Fields.getDuration(in))
        .epilogTimeout(Fields.getDuration(in))
        .keepHungHooks(in.getBoolean())
        .prologFlags(
            Fields.getList(in, record -> Fields.getEnum(record, PrologFlag.class))
                .toArray(PrologFlag[]::new))
        .pluginTimeout(Fields.getDuration(in))
        .nodeTimeout(Fields.getDuration(in))
        .treeWidth(in.getInt())
        .relayTimeout(Fields.getDuration(in))
        .retryInterval(Fields.getDuration(in))
        .streamWindow(in.getInt())
        .outputRetention(Fields.getDuration(in))
        .healthCheckInterval(Fields.getDuration(in))
        .healthCheckTimeout(Fields.getDuration(in))
        .resumeTimeout(Fields.getDuration(in))
        .suspendTime(Fields.getDuration(in))
        .suspendTimeout(Fields.getDuration(in))
        .suspendExcludedNodes(in.getString())
        .returnToService(Fields.getEnum(in, ReturnToService.class))
        .requeue(in.getBoolean())
        .maxRequeues(in.getInt())
        .killOnBadExit(in.getBoolean())
        .overlapSteps(in.getBoolean())
        .defaultMemoryPerCpuMb(in.getLong())
        .maxJobCount(in.getInt())
        .maxStepCount(in.getInt())
        .maxTasksPerNode(in.getInt())
        .endedJobsKept(in.getInt())
        .minJobAge(Fields.getDuration(in))
        .archiveRetention(Fields.getDuration(in))
        .healthChecksOnlyWhenIdle(in.hasMore() && in.getBoolean())
        .build();
  }
}
