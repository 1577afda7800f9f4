package dev.muster.process.portable;

import dev.muster.api.Channel;
import dev.muster.api.ExitStatus;
import dev.muster.api.Redirect;
import dev.muster.api.Signal;
import dev.muster.api.Usage;
import dev.muster.process.launch.Launch;
import dev.muster.process.threads.Stages;
import dev.muster.spi.proctrack.TaskListener;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** One process of a portable container, and the threads that wait for it and copy its streams. */
final class PortableTask {
  private static final int CHUNK_BYTES = 64 << 10;
  private static final int SIGNAL_BASE = 128;

  private final Launch.Task task;
  private final Process process;
  private final Executor threads;
  private final Set<Channel> openChannels = EnumSet.noneOf(Channel.class);
  private final CompletableFuture<Void> exited = new CompletableFuture<>();
  private final Map<Channel, CompletableFuture<Void>> waitsForRoom = new ConcurrentHashMap<>();
  private volatile CompletableFuture<Void> pendingWrite = new CompletableFuture<>();
  private @Nullable TaskListener listener;

  PortableTask(Launch.Task task, Process process, Executor threads) {
    this.task = task;
    this.process = process;
    this.threads = threads;
  }

  ProcessHandle handle() {
    return process.toHandle();
  }

  /** Starts to report. An exit code of 128 + N counts as signal N only if that was sent. */
  synchronized void reportTo(TaskListener listener, Set<Signal> sent) {
    this.listener = listener;
    copy(task.output(), Channel.STDOUT, process.getInputStream());
    copy(task.error(), Channel.STDERR, process.getErrorStream());
    threads.execute(
        () -> {
          try {
            int code = process.waitFor();
            ExitStatus status =
                sent.stream()
                    .filter(signal -> SIGNAL_BASE + signal.number() == code)
                    .map(ExitStatus::signalled)
                    .findAny()
                    .orElse(ExitStatus.exited(code & 0xFF));
            listener.exited(task.rank(), status, Usage.NONE);
          } catch (InterruptedException e) {
            Thread.currentThread().interrupt(); // The tracker is closing.
          } finally {
            exited.complete(null);
            pendingWrite.complete(null);
          }
        });
  }

  /** Completes when its exit has been reported. */
  CompletionStage<Void> exited() {
    return exited;
  }

  private void copy(Redirect redirect, Channel channel, InputStream stream) {
    if (redirect.kind() != Redirect.Kind.STREAM) {
      return;
    }
    openChannels.add(channel);
    threads.execute(
        () -> {
          byte[] buffer = new byte[CHUNK_BYTES];
          try (stream) {
            for (int count; (count = stream.read(buffer)) >= 0; ) {
              deliver(channel, Arrays.copyOf(buffer, count)).join();
            }
          } catch (IOException expected) {
            // The container was destroyed, which closed the stream.
          } finally {
            end(channel);
          }
        });
  }

  private synchronized CompletableFuture<Void> deliver(Channel channel, byte[] bytes)
      throws IOException {
    if (listener == null || !openChannels.contains(channel)) {
      throw new IOException("closed");
    }
    CompletableFuture<Void> room = new CompletableFuture<>();
    waitsForRoom.put(channel, room);
    Stages.whenDone(listener.output(task.rank(), channel, bytes), () -> room.complete(null));
    return room;
  }

  private synchronized void end(Channel channel) {
    if (openChannels.remove(channel) && listener != null) {
      listener.outputEnded(task.rank(), channel);
    }
  }

  CompletionStage<Void> write(byte[] bytes) {
    CompletableFuture<Void> written = new CompletableFuture<>();
    pendingWrite = written;
    if (task.input().kind() != Redirect.Kind.STREAM || exited.isDone()) {
      return Stages.DONE;
    }
    threads.execute(
        () -> {
          try {
            process.getOutputStream().write(bytes);
            process.getOutputStream().flush();
          } catch (IOException expected) {
            // The task has closed its input.
          } finally {
            written.complete(null);
          }
        });
    return written;
  }

  void closeInput() {
    if (process.isAlive()) { // Otherwise the JDK closes it, once no write is stuck in it.
      closeQuietly(process.getOutputStream());
    }
  }

  void release() {
    end(Channel.STDOUT);
    end(Channel.STDERR);
    waitsForRoom.values().forEach(room -> room.complete(null));
    closeQuietly(process.getInputStream());
    closeQuietly(process.getErrorStream());
  }

  private static void closeQuietly(Closeable stream) {
    try {
      stream.close();
    } catch (IOException expected) {
      // The other end is gone, which is all that closing was to achieve.
    }
  }
}
