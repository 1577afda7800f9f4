package dev.muster.core.shared.protocol;

import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;

/**
 * Node names by index, for a relay that has asked. The version changes whenever an index is freed.
 */
public record Names(int version, List<Entry> entries) {
  /** The most indexes in one question. */
  public static final int MAX_ASKED = 4096;

  /** One node. */
  public record Entry(int index, String name) {}

  public static byte[] ask(Collection<Integer> indexes) {
    WireWriter out = WireWriter.frame(FrameType.WHO_IS).putInt(indexes.size());
    indexes.forEach(out::putInt);
    return out.toBytes();
  }

  public static int[] readQuestion(WireReader in) {
    int[] indexes = new int[Math.min(in.getCount(), MAX_ASKED)];
    Arrays.setAll(indexes, unused -> in.getInt());
    return indexes;
  }

  public byte[] encode() {
    WireWriter out = WireWriter.frame(FrameType.DIRECTORY).putInt(version);
    Fields.putList(
        out, entries, (entry, record) -> record.putInt(entry.index).putString(entry.name));
    return out.toBytes();
  }

  public static Names read(WireReader in) {
    return new Names(
        in.getInt(), Fields.getList(in, record -> new Entry(record.getInt(), record.getString())));
  }
}
