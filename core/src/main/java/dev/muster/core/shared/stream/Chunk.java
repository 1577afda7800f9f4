package dev.muster.core.shared.stream;

import dev.muster.api.Channel;
import dev.muster.api.OutputChunk;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.util.Arrays;

/**
 * Bytes of one stream. An empty chunk ends the stream, and takes up one place in it.
 *
 * @param start its place in the stream, which mixes a node's tasks in the order they were heard
 * @param offset its place in what one task wrote to one channel, which no restart changes. At the
 *     end of the stream, how much all of the node's tasks wrote
 */
@SuppressWarnings("ArrayRecordComponent") // Handed from task to reader without a copy.
record Chunk(long start, int rank, Channel channel, long offset, byte[] bytes)
    implements OutputChunk {
  boolean isEnd() {
    return bytes.length == 0;
  }

  long next() {
    return start + Math.max(1, bytes.length);
  }

  Pipe pipe() {
    return new Pipe(rank, channel);
  }

  Chunk skipping(int count) {
    return count == 0
        ? this
        : new Chunk(
            start + count,
            rank,
            channel,
            offset + count,
            Arrays.copyOfRange(bytes, count, bytes.length));
  }

  void write(WireWriter out) {
    out.putLong(start).putInt(rank).putBoolean(channel == Channel.STDERR);
    out.putLong(offset).putBytes(bytes);
  }

  static Chunk read(WireReader in) {
    return new Chunk(
        in.getLong(),
        in.getInt(),
        in.getBoolean() ? Channel.STDERR : Channel.STDOUT,
        in.getLong(),
        in.getBytes());
  }
}
