package dev.muster.core.stream;

import static java.util.Objects.requireNonNull;

import dev.muster.api.JobSpec;
import dev.muster.core.loop.Machine;
import dev.muster.core.loop.Plugins;
import dev.muster.core.wire.WireReader;
import dev.muster.spi.proctrack.Container;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/** The streamed input of one step's tasks on this node. */
public final class StepInput {
  private final Machine machine;
  private final JobSpec job;
  private final Runnable forget;
  private final Deque<Chunk> waiting = new ArrayDeque<>();
  private @Nullable Peer writer;
  private @Nullable Receiver receiver;
  private @Nullable Container container;
  private boolean writing;

  StepInput(Machine machine, JobSpec job, Runnable forget) {
    this.job = job;
    this.machine = machine;
    this.forget = forget;
  }

  /** The tasks have started. */
  public void connect(Container tasks) {
    container = tasks;
    writeNext();
  }

  /** Nobody here will read any more. */
  public void close() {
    container = null;
    waiting.clear();
    forget.run();
    if (writer != null) {
      writer.gone(true);
      writer = null;
    }
  }

  void attach(Peer peer) {
    if (receiver == null && Ownership.permits(peer.address(), job)) {
      writer = peer;
      receiver = new Receiver(peer, waiting::addLast);
    }
    if (peer.equals(writer)) {
      peer.attached(true);
    } else {
      peer.gone(true);
    }
  }

  void onData(Peer from, WireReader in) {
    if (receiver != null && from.equals(writer)) {
      receiver.onData(in);
      writeNext();
    }
  }

  private void writeNext() {
    Container tasks = container;
    if (writing || tasks == null || waiting.isEmpty()) {
      return;
    }
    writing = true;
    Chunk chunk = waiting.removeFirst();
    Plugins.Work<?> write =
        chunk.isEnd() ? Plugins.blocking(tasks::closeInput) : () -> tasks.write(chunk.bytes());
    // No deadline: it is the task's choice when it reads, and the step's end closes its input.
    machine.plugins().call(write, outcome -> written(chunk));
  }

  private void written(Chunk chunk) {
    writing = false;
    requireNonNull(receiver).consumed(chunk);
    writeNext();
  }
}
