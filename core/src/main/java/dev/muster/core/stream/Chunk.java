package dev.muster.core.stream;

import dev.muster.api.Channel;
import dev.muster.api.OutputChunk;
import dev.muster.core.protocol.FrameType;
import dev.muster.core.wire.WireReader;
import dev.muster.core.wire.WireWriter;

/** Bytes at an offset of one stream. An empty chunk ends the stream, and takes up one offset. */
@SuppressWarnings("ArrayRecordComponent") // Handed from task to reader without a copy.
record Chunk(long offset, int rank, Channel channel, byte[] bytes) implements OutputChunk {
  boolean isEnd() {
    return bytes.length == 0;
  }

  long nextOffset() {
    return offset + Math.max(1, bytes.length);
  }

  byte[] encode(long key) {
    WireWriter out =
        WireWriter.frame(FrameType.STREAM_DATA).putLong(key).putLong(offset).putInt(rank);
    return out.putBoolean(channel == Channel.STDERR).putBytes(bytes).toBytes();
  }

  static Chunk read(WireReader in) {
    return new Chunk(
        in.getLong(),
        in.getInt(),
        in.getBoolean() ? Channel.STDERR : Channel.STDOUT,
        in.getBytes());
  }
}
