package dev.muster.sim;

import dev.muster.api.Channel;
import dev.muster.api.Redirect;
import dev.muster.spi.proctrack.StartRequest;
import dev.muster.spi.proctrack.TaskListener;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The standard streams of one task, which its children share. */
final class TaskPipes {
  private static final int MAX_CHUNK = 64 * 1024;
  private static final CompletableFuture<Void> DONE = CompletableFuture.completedFuture(null);

  final int rank;
  private final Workspace workspace;
  private final TaskListener listener;

  /** For each streamed channel, when the agent can take more. */
  private final Map<Channel, CompletableFuture<Void>> room = new EnumMap<>(Channel.class);

  private int holders;
  private boolean inputEnded;
  private @Nullable ByteBuffer input;
  private CompletableFuture<Void> inputTaken = DONE;
  private final List<Runnable> readers = new ArrayList<>();

  TaskPipes(Workspace workspace, StartRequest.Task task, TaskListener listener) {
    this.workspace = workspace;
    this.listener = listener;
    rank = task.rank();
    inputEnded = task.input().kind() != Redirect.Kind.STREAM;
    if (task.output().kind() == Redirect.Kind.STREAM) {
      room.put(Channel.STDOUT, DONE);
    }
    if (task.error().kind() == Redirect.Kind.STREAM) {
      room.put(Channel.STDERR, DONE);
    }
  }

  void open() {
    holders++;
  }

  /** Lets go of the pipes. They close with their last holder. */
  void close() {
    if (--holders > 0) {
      return;
    }
    inputEnded = true;
    inputTaken.complete(null);
    room.forEach(
        (channel, drained) -> workspace.when(drained, () -> listener.outputEnded(rank, channel)));
  }

  /** Writes what fits. Returns false if some is left, and then runs {@code retry} in due course. */
  boolean write(Channel channel, ByteBuffer bytes, Runnable retry) {
    while (bytes.hasRemaining()) {
      CompletableFuture<Void> free = room.get(channel);
      if (free == null) {
        return true;
      }
      if (!free.isDone()) {
        workspace.when(free, retry);
        return false;
      }
      byte[] chunk = new byte[Math.min(bytes.remaining(), MAX_CHUNK)];
      bytes.get(chunk);
      room.put(channel, listener.output(rank, channel, chunk).toCompletableFuture());
    }
    return true;
  }

  /** Takes the input that is waiting, if any. */
  @Nullable ByteBuffer read() {
    ByteBuffer taken = input;
    input = null;
    inputTaken.complete(null);
    return taken;
  }

  /** Whether more input may come; if so, {@code retry} is run when it does, or when it ends. */
  boolean awaitInput(Runnable retry) {
    if (!inputEnded) {
      readers.add(retry);
    }
    return !inputEnded;
  }

  CompletableFuture<Void> offerInput(byte[] bytes) {
    if (inputEnded) {
      return DONE;
    }
    input = ByteBuffer.wrap(bytes);
    inputTaken = new CompletableFuture<>();
    wakeReaders();
    return inputTaken;
  }

  void endInput() {
    inputEnded = true;
    wakeReaders();
  }

  private void wakeReaders() {
    readers.forEach(workspace::soon);
    readers.clear();
  }
}
