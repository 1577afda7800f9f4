package dev.muster.core.shared.stream;

import dev.muster.api.JobSpec;
import dev.muster.api.spi.Address;
import dev.muster.core.shared.protocol.Codecs;
import dev.muster.core.shared.protocol.Excerpt;
import dev.muster.core.shared.protocol.StepRef;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Frame;
import java.util.Optional;

/** The frames of streams and sessions. Each starts with its stream's key, and some have no more. */
public final class StreamFrames {
  private interface Keyed {
    long key();
  }

  /** Asks a node for a stream. The instance tells a restarted caller from the one before. */
  record Attach(long key, StepRef step, long instance) implements Keyed {
    static final Codec<Attach> CODEC =
        Codec.fields(
            f ->
                new Attach(
                    f.int64(Attach::key),
                    f.field(StepRef.CODEC, Attach::step),
                    f.fixed64(Attach::instance)));
  }

  /** The flag says that an input is a terminal's. */
  record Attached(long key, long link, boolean terminal) implements Keyed {
    static final Codec<Attached> CODEC =
        Codec.fields(
            f ->
                new Attached(
                    f.int64(Attached::key),
                    f.fixed64(Attached::link),
                    f.added(Codec.FLAG, Attached::terminal, false)));
  }

  /**
   * A chunk on its way.
   *
   * @param base what the sender no longer has, which is where a new receiver begins
   * @param urgent whether half the sender's window is full, so that it will soon need credit
   */
  record Data(long key, long link, long base, boolean urgent, Chunk chunk) implements Keyed {
    static final Codec<Data> CODEC =
        Codec.fields(
            f ->
                new Data(
                    f.int64(Data::key),
                    f.fixed64(Data::link),
                    f.int64(Data::base),
                    f.flag(Data::urgent),
                    f.field(Chunk.CODEC, Data::chunk)));
  }

  /** What has arrived need not be repeated; what was consumed is credit for more. */
  record Ack(long key, long link, long received, long consumed) implements Keyed {
    static final Codec<Ack> CODEC =
        Codec.fields(
            f ->
                new Ack(
                    f.int64(Ack::key),
                    f.fixed64(Ack::link),
                    f.int64(Ack::received),
                    f.int64(Ack::consumed)));
  }

  /**
   * The controller lets a reader have one page. The node then needs to remember nothing of a job.
   *
   * @param key the reader's number for its request
   * @param settled whether the step has ended, so that it cannot be about to empty its file
   * @param job is given if the output is a file
   * @param suffix is given if a later attempt may have set that file aside
   */
  public record Grant(
      long key,
      Address.Role role,
      String reader,
      OutputName output,
      boolean settled,
      Optional<JobSpec> job,
      Optional<String> suffix)
      implements Keyed {
    static final Codec<Grant> CODEC =
        Codec.fields(
            f ->
                new Grant(
                    f.int64(Grant::key),
                    f.constant(Address.Role.class, Grant::role),
                    f.text(Grant::reader),
                    f.field(OutputName.CODEC, Grant::output),
                    f.flag(Grant::settled),
                    f.optional(Codecs.JOB_SPEC, Grant::job),
                    f.optional(Codec.TEXT, Grant::suffix)));
  }

  record PageRequest(long key, long offset) implements Keyed {
    static final Codec<PageRequest> CODEC =
        Codec.fields(f -> new PageRequest(f.int64(PageRequest::key), f.int64(PageRequest::offset)));
  }

  /** It has no excerpt if the node has no such output, or if reading it has failed. */
  record PageReply(long key, Optional<Excerpt> excerpt, Optional<String> failure) implements Keyed {
    static final Codec<PageReply> CODEC =
        Codec.fields(
            f ->
                new PageReply(
                    f.int64(PageReply::key),
                    f.optional(Excerpt.CODEC, PageReply::excerpt),
                    f.optional(Codec.TEXT, PageReply::failure)));
  }

  private StreamFrames() {}

  public static long keyOf(Frame frame) {
    return frame.value() instanceof Keyed keyed ? keyed.key() : frame.read(Codec.LONG);
  }
}
