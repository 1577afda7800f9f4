package dev.muster.core.protocol;

/** The frame types beyond the trees' own. A number is never reused. */
public final class FrameType {
  public static final int HEARTBEAT = 16;
  public static final int OFFER = 17;
  public static final int PULSE = 18;
  public static final int PROBE = 19;
  public static final int NOTICE = 20;
  public static final int NOTICE_ACK = 21;
  public static final int WHO_IS = 22;
  public static final int DIRECTORY = 23;
  public static final int GREETING = 24;
  public static final int WELCOME = 25;
  public static final int STREAM_ATTACH = 32;
  public static final int STREAM_ATTACHED = 33;
  public static final int STREAM_DATA = 34;
  public static final int STREAM_ACK = 35;
  public static final int STREAM_GONE = 36;

  private FrameType() {}
}
