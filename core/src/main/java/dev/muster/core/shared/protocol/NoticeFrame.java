package dev.muster.core.shared.protocol;

import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * A numbered notice.
 *
 * @param oldest the first that the agent still holds: a new controller starts from there
 * @param instance the agent that sends it; empty from a version that does not say
 */
public record NoticeFrame(
    long lineage, long oldest, long serial, Optional<Notice> notice, OptionalLong instance) {
  public static byte[] encode(
      long lineage, long oldest, long serial, Notice notice, long instance) {
    WireWriter out = WireWriter.frame(FrameType.NOTICE);
    return out.putFixedLong(lineage)
        .putLong(oldest)
        .putLong(serial)
        .putRecord(notice::write)
        .putFixedLong(instance)
        .toBytes();
  }

  public static NoticeFrame read(WireReader in) {
    return new NoticeFrame(
        in.getFixedLong(),
        in.getLong(),
        in.getLong(),
        Notice.read(in.getRecord()),
        in.hasMore() ? OptionalLong.of(in.getFixedLong()) : OptionalLong.empty());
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
