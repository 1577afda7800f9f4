package dev.muster.local.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.api.Channel;
import dev.muster.api.ExitStatus;
import dev.muster.api.Usage;
import dev.muster.local.threads.Stages;
import dev.muster.spi.proctrack.TaskListener;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** Listens to a single task that Muster runs for itself, and keeps its status and last output. */
public final class Transcript implements TaskListener {
  private static final int KEPT_BYTES = 1024;

  private final CompletableFuture<ExitStatus> exit = new CompletableFuture<>();
  private final CompletableFuture<Void> outputEnd = new CompletableFuture<>();
  private int openChannels;
  private byte[] tail = {};
  private boolean cut;
  private @Nullable String failure;

  /** For a task that streams this many of its channels. */
  public Transcript(int channels) {
    openChannels = channels;
  }

  public CompletableFuture<ExitStatus> exit() {
    return exit;
  }

  public CompletionStage<Void> outputEnd() {
    return outputEnd;
  }

  /** For example {@code ended with exit code 3: no driver}. Only after the exit. */
  public synchronized String outcome() {
    String output = new String(tail, UTF_8).strip();
    return "ended with "
        + exit.join()
        + (failure == null ? "" : " (" + failure + ")")
        + (output.isEmpty() ? "" : ": " + (cut ? "..." : "") + output);
  }

  @Override
  public void exited(int rank, ExitStatus status, Usage usage) {
    exit.complete(status);
  }

  @Override
  public synchronized CompletionStage<Void> output(int rank, Channel channel, byte[] bytes) {
    byte[] all = ByteBuffer.allocate(tail.length + bytes.length).put(tail).put(bytes).array();
    cut |= all.length > KEPT_BYTES;
    tail = Arrays.copyOfRange(all, Math.max(0, all.length - KEPT_BYTES), all.length);
    return Stages.DONE;
  }

  @Override
  public synchronized void outputEnded(int rank, Channel channel) {
    if (--openChannels == 0) {
      outputEnd.complete(null);
    }
  }

  @Override
  public synchronized void failed(int rank, String reason) {
    failure = reason;
  }
}
