package dev.muster.process.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.api.Channel;
import dev.muster.api.ExitStatus;
import dev.muster.api.Usage;
import dev.muster.process.threads.Stages;
import dev.muster.spi.proctrack.TaskListener;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** Listens to a single task that Muster runs for itself, and keeps its status and last output. */
public final class OutputCapture implements TaskListener {
  private static final int KEPT_BYTES = 1024;

  private final CompletableFuture<ExitStatus> exit = new CompletableFuture<>();
  private final CompletableFuture<Void> outputEnd = new CompletableFuture<>();
  private final ByteArrayOutputStream answer = new ByteArrayOutputStream();
  private int answerLimit;
  private boolean answerCut;
  private int openChannels;
  private byte[] tail = {};
  private boolean cut;
  private @Nullable String failure;

  /** Makes a listener for a task that streams this many of its channels. */
  public OutputCapture(int channels) {
    openChannels = channels;
  }

  /** Also keeps standard output whole, up to this many bytes. Call it before the task starts. */
  public synchronized void keepAnswer(int limit) {
    answerLimit = limit;
  }

  /** The standard output; empty if there was more than the limit. */
  public synchronized Optional<String> answer() {
    return answerCut ? Optional.empty() : Optional.of(answer.toString(UTF_8));
  }

  public CompletableFuture<ExitStatus> exit() {
    return exit;
  }

  public CompletionStage<Void> outputEnd() {
    return outputEnd;
  }

  /**
   * Says how the task ended, as in {@code ended with exit code 3: no driver}. Call it after the
   * exit.
   */
  public synchronized String outcome() {
    String output = lastOutput();
    return "ended with "
        + exit.join()
        + (failure == null ? "" : " (" + failure + ")")
        + (output.isEmpty() ? "" : ": " + output);
  }

  public synchronized String lastOutput() {
    String output = new String(tail, UTF_8).strip();
    return cut && !output.isEmpty() ? "..." + output : output;
  }

  @Override
  public void exited(int rank, ExitStatus status, Usage usage) {
    exit.complete(status);
  }

  @Override
  public synchronized CompletionStage<Void> output(int rank, Channel channel, byte[] bytes) {
    if (channel == Channel.STDOUT) {
      answerCut |= bytes.length > answerLimit - answer.size();
      answer.write(bytes, 0, answerCut ? 0 : bytes.length);
    }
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
