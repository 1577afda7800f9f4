package dev.muster.core.shared.view;

import dev.muster.api.ExitStatus;
import dev.muster.api.JobInfo;
import dev.muster.api.JobState;
import dev.muster.api.NodeFlag;
import dev.muster.api.NodeHold;
import dev.muster.api.NodeInfo;
import dev.muster.api.NodePhase;
import dev.muster.api.NodeSpec;
import dev.muster.api.NodeState;
import dev.muster.api.StepInfo;
import dev.muster.api.StepState;
import dev.muster.api.Usage;
import dev.muster.core.shared.protocol.Codecs;
import dev.muster.core.shared.protocol.Fields;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Encodings of snapshots. */
public final class ViewCodecs {
  private static final Codec<Optional<String>> MAYBE_TEXT = Codec.TEXT.optional();
  private static final Codec<Optional<Instant>> MAYBE_TIME = Codec.INSTANT.optional();
  private static final Codec<Optional<ExitStatus>> MAYBE_STATUS = Codecs.STATUS.optional();
  private static final Codec<Set<String>> NAMES = Codec.TEXT.set();
  private static final Codec<Set<NodeFlag>> FLAGS = Codec.of(NodeFlag.class).set();
  private static final Codec<List<NodeHold>> HOLDS =
      Codec.record(ViewCodecs::putHold, ViewCodecs::getHold).list();

  public static final Codec<StepInfo> STEP = Codec.record(ViewCodecs::putStep, ViewCodecs::getStep);
  public static final Codec<JobInfo> JOB = Codec.record(ViewCodecs::putJob, ViewCodecs::getJob);
  public static final Codec<NodeInfo> NODE = Codec.record(ViewCodecs::putNode, ViewCodecs::getNode);

  private ViewCodecs() {}

  private static void putJob(JobInfo job, WireWriter out) {
    Codecs.JOB_ID.write(job.id(), out);
    Codecs.JOB_SPEC.write(job.spec(), out);
    Fields.putEnum(out, job.state());
    MAYBE_TEXT.write(job.reason(), out);
    MAYBE_STATUS.write(job.exitStatus(), out);
    Codecs.HOSTS.write(job.nodes(), out.putInt(job.restarts()).putBoolean(job.held()));
    Codec.INTS.write(job.cpusPerNode(), out);
    MAYBE_TEXT.write(job.partition(), out);
    Codecs.RESOURCES.write(job.resources(), out);
    ArrayView.CODEC.optional().write(job.array(), out);
    Codec.INSTANT.write(job.submitTime(), out);
    MAYBE_TIME.write(job.startTime(), out);
    MAYBE_TIME.write(job.endTime(), out);
    STEP.list().write(job.steps(), out);
  }

  private static JobInfo getJob(WireReader in) {
    return new JobView(
        Codecs.JOB_ID.read(in),
        Codecs.JOB_SPEC.read(in),
        Fields.getEnum(in, JobState.class),
        MAYBE_TEXT.read(in),
        MAYBE_STATUS.read(in),
        in.getInt(),
        in.getBoolean(),
        Codecs.HOSTS.read(in),
        Codec.INTS.read(in),
        MAYBE_TEXT.read(in),
        Codecs.RESOURCES.read(in),
        ArrayView.CODEC.optional().read(in),
        Codec.INSTANT.read(in),
        MAYBE_TIME.read(in),
        MAYBE_TIME.read(in),
        STEP.list().read(in));
  }

  private static void putStep(StepInfo step, WireWriter out) {
    Codecs.STEP_ID.write(step.id(), out);
    Codec.MAP.write(step.attributes(), out.putString(step.name()));
    Fields.putEnum(out, step.state());
    MAYBE_TEXT.write(step.reason(), out);
    MAYBE_STATUS.write(step.exitStatus(), out);
    Codec.DURATION.write(step.usage().userCpu(), out);
    Codec.DURATION.write(step.usage().systemCpu(), out);
    Codecs.HOSTS.write(step.nodes(), out.putLong(step.usage().maxResidentBytes()));
    Codec.INTS.write(step.tasksPerNode(), out);
    MAYBE_TIME.write(step.startTime(), out);
    MAYBE_TIME.write(step.endTime(), out);
  }

  private static StepInfo getStep(WireReader in) {
    return new StepView(
        Codecs.STEP_ID.read(in),
        in.getString(),
        Codec.MAP.read(in),
        Fields.getEnum(in, StepState.class),
        MAYBE_TEXT.read(in),
        MAYBE_STATUS.read(in),
        Usage.of(Codec.DURATION.read(in), Codec.DURATION.read(in), in.getLong()),
        Codecs.HOSTS.read(in),
        Codec.INTS.read(in),
        MAYBE_TIME.read(in),
        MAYBE_TIME.read(in));
  }

  private static void putNode(NodeInfo node, WireWriter out) {
    Codecs.NODE_SPEC.write(node.spec(), out);
    Fields.putEnum(out, node.state());
    Fields.putEnum(out, node.phase());
    NAMES.write(node.features(), out);
    NAMES.write(node.activeFeatures(), out);
    FLAGS.write(node.flags(), out);
    MAYBE_TEXT.write(node.reason(), out);
    HOLDS.write(node.holds(), out);
    Codecs.RESOURCES.write(
        node.allocatedResources(),
        out.putInt(node.allocatedCpus()).putLong(node.allocatedMemoryMb()));
    Codecs.JOB_ID.list().write(node.jobs(), out);
    MAYBE_TEXT.write(node.bootId(), out);
    Codec.TEXT.list().write(node.caveats(), out.putLong(node.configVersion()));
  }

  private static NodeInfo getNode(WireReader in) {
    NodeSpec spec = Codecs.NODE_SPEC.read(in);
    return new NodeView(
        spec.name(),
        spec,
        Fields.getEnum(in, NodeState.class),
        Fields.getEnum(in, NodePhase.class),
        NAMES.read(in),
        NAMES.read(in),
        FLAGS.read(in),
        MAYBE_TEXT.read(in),
        HOLDS.read(in),
        in.getInt(),
        in.getLong(),
        Codecs.RESOURCES.read(in),
        Codecs.JOB_ID.list().read(in),
        MAYBE_TEXT.read(in),
        in.getLong(),
        in.hasMore() ? Codec.TEXT.list().read(in) : List.of());
  }

  private static void putHold(NodeHold hold, WireWriter out) {
    Fields.putEnum(out, hold.cause());
    Codec.INSTANT.write(hold.since(), out.putString(hold.author()).putString(hold.reason()));
  }

  private static NodeHold getHold(WireReader in) {
    return new HoldView(
        Fields.getEnum(in, NodeHold.Cause.class),
        in.getString(),
        in.getString(),
        Codec.INSTANT.read(in));
  }
}
