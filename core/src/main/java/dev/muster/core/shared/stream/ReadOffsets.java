package dev.muster.core.shared.stream;

import static com.google.common.base.Preconditions.checkArgument;

import dev.muster.api.Channel;
import dev.muster.core.shared.stream.Chunk.Pipe;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/**
 * How far each task's channels have been read. It finds repeats and gaps, whoever has restarted.
 */
final class ReadOffsets {
  /** Whether its reader can do without what an earlier reader has consumed. */
  final boolean takesOver;

  private final Map<Pipe, Long> reached = new HashMap<>();
  private long total;
  private long skipped;

  ReadOffsets(Map<Channel, Map<Integer, Long>> alreadyRead, boolean takesOver) {
    this.takesOver = takesOver;
    alreadyRead.forEach(
        (channel, byRank) ->
            byRank.forEach(
                (rank, bytes) -> {
                  checkArgument(bytes >= 0, "a count of bytes cannot be negative");
                  reached.put(new Pipe(rank, channel), bytes);
                  total += bytes;
                }));
  }

  /** The part of a chunk that has not been read before. */
  Optional<Chunk> unread(Chunk chunk) {
    long had = reached.getOrDefault(chunk.pipe(), 0L);
    long end = chunk.offset() + chunk.bytes().length;
    if (chunk.isEnd() || end <= had) {
      return Optional.empty();
    }
    reached.put(chunk.pipe(), end);
    total += end - had;
    skipped += Math.max(0, chunk.offset() - had);
    return Optional.of(chunk.skipping((int) Math.max(0, had - chunk.offset())));
  }

  /** Whether nothing can follow, if the tasks wrote this much. */
  boolean hasReached(long written) {
    return total >= written;
  }

  long missingOf(long written) {
    return skipped + Math.max(0, written - total);
  }
}
