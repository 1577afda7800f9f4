package dev.muster.core.shared.protocol;

import dev.muster.core.shared.wire.Codec;
import java.util.Optional;

/**
 * A numbered notice.
 *
 * @param oldest the first that the agent still holds: a new controller starts from there
 * @param instance the agent that sends it
 * @param notice empty if a later version added its kind
 */
public record NoticeFrame(
    long lineage, long oldest, long serial, Optional<Notice> notice, long instance) {
  private static final Codec<Optional<Notice>> NOTICE = Notice.CODEC.ifKnown().sized();
  public static final Codec<NoticeFrame> CODEC =
      Codec.fields(
          f ->
              new NoticeFrame(
                  f.fixed64(NoticeFrame::lineage),
                  f.int64(NoticeFrame::oldest),
                  f.int64(NoticeFrame::serial),
                  f.field(NOTICE, NoticeFrame::notice),
                  f.fixed64(NoticeFrame::instance)));

  public static byte[] encode(
      long lineage, long oldest, long serial, Notice notice, long instance) {
    return CODEC.toFrame(
        FrameType.NOTICE, new NoticeFrame(lineage, oldest, serial, Optional.of(notice), instance));
  }

  /** Says that every notice up to this one has been handled. */
  public record Ack(long lineage, long serial) {
    public static final Codec<Ack> CODEC =
        Codec.fields(f -> new Ack(f.fixed64(Ack::lineage), f.int64(Ack::serial)));

    public byte[] encode() {
      return CODEC.toFrame(FrameType.NOTICE_ACK, this);
    }
  }
}
