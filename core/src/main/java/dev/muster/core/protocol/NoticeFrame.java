package dev.muster.core.protocol;

import dev.muster.core.wire.WireReader;
import dev.muster.core.wire.WireWriter;
import java.util.Optional;

/**
 * A numbered notice.
 *
 * @param oldest the first that the agent still holds: a new controller starts from there
 */
public record NoticeFrame(long lineage, long oldest, long serial, Optional<Notice> notice) {
  public static byte[] encode(long lineage, long oldest, long serial, Notice notice) {
    WireWriter out = WireWriter.frame(FrameType.NOTICE);
    return out.putFixedLong(lineage)
        .putLong(oldest)
        .putLong(serial)
        .putRecord(notice::write)
        .toBytes();
  }

  public static NoticeFrame read(WireReader in) {
    return new NoticeFrame(
        in.getFixedLong(), in.getLong(), in.getLong(), Notice.read(in.getRecord()));
  }

  /** Says that every notice up to this one has been handled. */
  public record Ack(long lineage, long serial) {
    public byte[] encode() {
      return WireWriter.frame(FrameType.NOTICE_ACK).putFixedLong(lineage).putLong(serial).toBytes();
    }

    public static Ack read(WireReader in) {
      return new Ack(in.getFixedLong(), in.getLong());
    }
  }
}
