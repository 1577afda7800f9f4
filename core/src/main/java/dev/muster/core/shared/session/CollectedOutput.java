package dev.muster.core.shared.session;

import static dev.muster.api.SchedulerException.Code.LIMIT;

import com.google.common.primitives.Bytes;
import dev.muster.api.Channel;
import dev.muster.api.OutputChunk;
import dev.muster.api.SchedulerException;
import dev.muster.api.StepId;
import java.io.ByteArrayOutputStream;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;

/** A step's standard output in the order of its tasks, so that their results are never mixed. */
final class CollectedOutput implements Consumer<OutputChunk> {
  private static final int MAX_BYTES = 64 << 20;

  private final StepId step;
  private final Map<Integer, ByteArrayOutputStream> byRank = new TreeMap<>();
  private long size;

  CollectedOutput(StepId step) {
    this.step = step;
  }

  @Override
  public void accept(OutputChunk chunk) {
    if (chunk.channel() != Channel.STDOUT) {
      return;
    }
    size += chunk.bytes().length;
    if (size > MAX_BYTES) {
      throw new SchedulerException(
          LIMIT, "step " + step + " wrote more than 64 MiB: read it in chunks");
    }
    byRank
        .computeIfAbsent(chunk.rank(), rank -> new ByteArrayOutputStream())
        .writeBytes(chunk.bytes());
  }

  byte[] toBytes() {
    return Bytes.concat(
        byRank.values().stream().map(ByteArrayOutputStream::toByteArray).toArray(byte[][]::new));
  }
}
