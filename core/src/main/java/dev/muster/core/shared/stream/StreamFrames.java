package dev.muster.core.shared.stream;

import dev.muster.core.shared.protocol.StepRef;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Frame;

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

  record Attached(long key, long link) implements Keyed {
    static final Codec<Attached> CODEC =
        Codec.fields(f -> new Attached(f.int64(Attached::key), f.fixed64(Attached::link)));
  }

  /** The base is what the sender no longer has, which is where a new receiver begins. */
  record Data(long key, long link, long base, Chunk chunk) implements Keyed {
    static final Codec<Data> CODEC =
        Codec.fields(
            f ->
                new Data(
                    f.int64(Data::key),
                    f.fixed64(Data::link),
                    f.int64(Data::base),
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

  private StreamFrames() {}

  public static long keyOf(Frame frame) {
    return frame.value() instanceof Keyed keyed ? keyed.key() : frame.read(Codec.LONG);
  }
}
