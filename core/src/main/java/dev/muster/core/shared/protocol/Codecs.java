package dev.muster.core.shared.protocol;

import com.google.common.primitives.Ints;
import dev.muster.api.ClusterConfig;
import dev.muster.api.ExitStatus;
import dev.muster.api.HostList;
import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.api.PrivateData;
import dev.muster.api.RebootSpec;
import dev.muster.api.Signal;
import dev.muster.api.StepId;
import dev.muster.api.StepSpec;
import dev.muster.core.shared.wire.Codec;

/** The codecs of the API's ids, specs and configuration. */
public final class Codecs {
  public static final Codec<JobId> JOB_ID =
      new Codec<>(
          (id, out) -> out.putLong(id.array().orElse(id).value()).putInt(id.index().orElse(-1) + 1),
          in -> {
            JobId id = JobId.of(in.getLong());
            int index = in.getInt() - 1;
            return index < 0 ? id : id.task(index);
          });
  public static final Codec<Signal> SIGNAL =
      Codec.LONG.as(
          signal -> (long) signal.number(), number -> Signal.of(Ints.saturatedCast(number)));
  public static final Codec<HostList> HOSTS = Codec.TEXT.as(HostList::toString, HostList::parse);
  public static final Codec<StepId> STEP_ID =
      new Codec<>(
          (id, out) -> {
            JOB_ID.write(id.job(), out);
            out.putInt(StepNumber.of(id));
          },
          in -> StepNumber.toId(JOB_ID.read(in), in.getInt()));
  public static final Codec<ExitStatus> STATUS =
      new Codec<>(
          (status, out) -> out.putInt(Severity.of(status, false)),
          in -> Severity.status(in.getInt()).orElseThrow());

  public static final Codec<JobSpec> JOB_SPEC =
      Codec.record((spec, out) -> SpecCodec.putJob(out, spec), SpecCodec::getJob);
  public static final Codec<StepSpec> STEP_SPEC =
      Codec.record((spec, out) -> SpecCodec.putStep(out, spec), SpecCodec::getStep);
  public static final Codec<NodeSpec> NODE_SPEC =
      Codec.record((spec, out) -> SpecCodec.putNode(out, spec), SpecCodec::getNode);
  public static final Codec<ClusterConfig> CONFIG =
      Codec.record(
          (config, out) -> {
            out.putRecord(shared -> ConfigCodec.put(shared, config));
            SchedulingCodecs.CONFIG.write(config.scheduling(), out);
            Codec.of(PrivateData.class).set().write(config.privateData(), out);
          },
          in ->
              ConfigCodec.get(in.getRecord()).toBuilder()
                  .scheduling(SchedulingCodecs.CONFIG.read(in))
                  .privateData(
                      in.hasMore()
                          ? Codec.of(PrivateData.class).list().read(in).toArray(PrivateData[]::new)
                          : new PrivateData[0])
                  .build());
  public static final Codec<RebootSpec> REBOOT =
      Codec.record(SpecCodec::putReboot, SpecCodec::getReboot);

  private Codecs() {}
}
