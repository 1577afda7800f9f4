package dev.muster.process.keeper;

import dev.muster.api.Channel;
import dev.muster.process.linux.Descriptor;
import dev.muster.process.threads.Stages;
import dev.muster.spi.proctrack.TaskListener;
import org.jspecify.annotations.Nullable;

/** Carries one channel of one task to the listener, and reads only while the listener has room. */
final class OutputPipe {
  private final int rank;
  private final Channel channel;
  private final Descriptor pipe;
  private @Nullable TaskListener listener;

  OutputPipe(int rank, Channel channel, Descriptor pipe) {
    this.rank = rank;
    this.channel = channel;
    this.pipe = pipe;
  }

  synchronized void deliverTo(TaskListener listener) {
    this.listener = listener;
    awaitBytes();
  }

  /** Takes no lock of this object, because the listener may call it while holding its own. */
  private void awaitBytes() {
    pipe.whenReadable(this::forward);
  }

  private synchronized void forward() {
    byte[] bytes = pipe.read();
    if (bytes == null || listener == null) {
      close();
    } else if (bytes.length == 0) {
      awaitBytes();
    } else {
      Stages.whenDone(listener.output(rank, channel, bytes), this::awaitBytes);
    }
  }

  synchronized void close() {
    pipe.close();
    TaskListener told = listener;
    listener = null;
    if (told != null) {
      told.outputEnded(rank, channel);
    }
  }
}
