package dev.muster.core.shared.protocol;

import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Frame;
import java.util.List;

/**
 * Node names by index, for a relay that has asked. The version changes whenever an index is freed.
 */
public record Names(int version, List<Entry> entries) {
  /** The most indexes in one question. */
  public static final int MAX_ASKED = 4096;

  private static final Codec<List<Integer>> QUESTION = Codec.INT.packedList();
  private static final Codec<List<Entry>> ENTRIES =
      Codec.<Entry>fields(f -> new Entry(f.int32(Entry::index), f.text(Entry::name))).list();
  public static final Codec<Names> CODEC =
      Codec.fields(f -> new Names(f.int32(Names::version), f.field(ENTRIES, Names::entries)));

  /** One node. */
  public record Entry(int index, String name) {}

  public static Frame ask(List<Integer> indexes) {
    return Frame.of(QUESTION.toFrame(FrameType.WHO_IS, indexes));
  }

  public static int[] readQuestion(Frame frame) {
    return frame.read(QUESTION).stream().limit(MAX_ASKED).mapToInt(index -> index).toArray();
  }

  public Frame frame() {
    return Frame.of(FrameType.DIRECTORY, CODEC, this, Frame.ANY_SIZE);
  }
}
