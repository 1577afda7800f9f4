package dev.muster.core.shared.protocol;

import static dev.muster.core.shared.wire.Codec.NANOS;

import com.google.common.collect.MapMaker;
import dev.muster.api.ClusterConfig;
import dev.muster.api.PrivateData;
import dev.muster.api.PrologFlag;
import dev.muster.api.ReturnToService;
import dev.muster.api.UnkillableStepAction;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Fields;
import dev.muster.core.shared.wire.Setters;
import java.util.Map;

/**
 * The layout of a cluster's configuration. Reading goes through its builder, and so checks its
 * limits.
 */
final class ConfigCodec {
  private static final Codec<ClusterConfig> SHARED =
      Codec.fields(f -> shared(f).build(ClusterConfig.Builder::build));

  /** Every node is told the same, so each configuration is encoded once. */
  private static final Map<ClusterConfig, byte[]> ENCODED = new MapMaker().weakKeys().makeMap();

  /** The part that agents are told. */
  static final Codec<ClusterConfig> FOR_AGENTS =
      Codec.BYTES.as(config -> ENCODED.computeIfAbsent(config, SHARED::toBytes), SHARED::fromBytes);

  private ConfigCodec() {}

  static ClusterConfig cluster(Fields<ClusterConfig> f) {
    return f.group(ConfigCodec::shared)
        .field(SchedulingCodec.CONFIG, ClusterConfig::scheduling, ClusterConfig.Builder::scheduling)
        .added()
        .field(
            Codec.of(PrivateData.class).set(),
            ClusterConfig::privateData,
            (to, kinds) -> to.privateData(kinds.toArray(PrivateData[]::new)))
        .build(ClusterConfig.Builder::build);
  }

  private static Setters<ClusterConfig, ClusterConfig.Builder> shared(Fields<ClusterConfig> f) {
    return f.builder(ClusterConfig::builder)
        .text(ClusterConfig::clusterName, ClusterConfig.Builder::clusterName)
        .field(NANOS, ClusterConfig::killWait, ClusterConfig.Builder::killWait)
        .field(NANOS, ClusterConfig::coreDumpGrace, ClusterConfig.Builder::coreDumpGrace)
        .field(
            NANOS,
            ClusterConfig::unkillableStepTimeout,
            ClusterConfig.Builder::unkillableStepTimeout)
        .field(
            Codec.of(UnkillableStepAction.class),
            ClusterConfig::unkillableStepAction,
            ClusterConfig.Builder::unkillableStepAction)
        .field(NANOS, ClusterConfig::prologTimeout, ClusterConfig.Builder::prologTimeout)
        .field(NANOS, ClusterConfig::epilogTimeout, ClusterConfig.Builder::epilogTimeout)
        .flag(ClusterConfig::keepHungHooks, ClusterConfig.Builder::keepHungHooks)
        .field(
            Codec.of(PrologFlag.class).set(),
            ClusterConfig::prologFlags,
            (to, flags) -> to.prologFlags(flags.toArray(PrologFlag[]::new)))
        .field(NANOS, ClusterConfig::pluginTimeout, ClusterConfig.Builder::pluginTimeout)
        .field(NANOS, ClusterConfig::nodeTimeout, ClusterConfig.Builder::nodeTimeout)
        .int32(ClusterConfig::treeWidth, ClusterConfig.Builder::treeWidth)
        .field(NANOS, ClusterConfig::relayTimeout, ClusterConfig.Builder::relayTimeout)
        .field(NANOS, ClusterConfig::retryInterval, ClusterConfig.Builder::retryInterval)
        .int32(ClusterConfig::streamWindow, ClusterConfig.Builder::streamWindow)
        .field(NANOS, ClusterConfig::outputRetention, ClusterConfig.Builder::outputRetention)
        .field(
            NANOS, ClusterConfig::healthCheckInterval, ClusterConfig.Builder::healthCheckInterval)
        .field(NANOS, ClusterConfig::healthCheckTimeout, ClusterConfig.Builder::healthCheckTimeout)
        .field(NANOS, ClusterConfig::resumeTimeout, ClusterConfig.Builder::resumeTimeout)
        .field(NANOS, ClusterConfig::suspendTime, ClusterConfig.Builder::suspendTime)
        .field(NANOS, ClusterConfig::suspendTimeout, ClusterConfig.Builder::suspendTimeout)
        .text(
            config -> config.suspendExcludedNodes().toString(),
            ClusterConfig.Builder::suspendExcludedNodes)
        .field(
            Codec.of(ReturnToService.class),
            ClusterConfig::returnToService,
            ClusterConfig.Builder::returnToService)
        .flag(ClusterConfig::requeue, ClusterConfig.Builder::requeue)
        .int32(ClusterConfig::maxRequeues, ClusterConfig.Builder::maxRequeues)
        .flag(ClusterConfig::killOnBadExit, ClusterConfig.Builder::killOnBadExit)
        .flag(ClusterConfig::overlapSteps, ClusterConfig.Builder::overlapSteps)
        .int64(ClusterConfig::defaultMemoryPerCpuMb, ClusterConfig.Builder::defaultMemoryPerCpuMb)
        .int32(ClusterConfig::maxJobCount, ClusterConfig.Builder::maxJobCount)
        .int32(ClusterConfig::maxStepCount, ClusterConfig.Builder::maxStepCount)
        .int32(ClusterConfig::maxTasksPerNode, ClusterConfig.Builder::maxTasksPerNode)
        .int32(ClusterConfig::endedJobsKept, ClusterConfig.Builder::endedJobsKept)
        .field(NANOS, ClusterConfig::minJobAge, ClusterConfig.Builder::minJobAge)
        .field(NANOS, ClusterConfig::archiveRetention, ClusterConfig.Builder::archiveRetention)
        .added()
        .flag(
            ClusterConfig::healthChecksOnlyWhenIdle,
            ClusterConfig.Builder::healthChecksOnlyWhenIdle);
  }
}
