package dev.muster.core.agent.work;

import dev.muster.api.Channel;
import dev.muster.api.Program;
import dev.muster.api.Redirect;
import dev.muster.api.Wait;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.StepContext;
import dev.muster.core.agent.uplink.Waits;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.protocol.StepNumber;
import dev.muster.core.shared.stream.OutputName;
import dev.muster.core.shared.stream.StepInput;
import dev.muster.core.shared.stream.StepOutput;
import dev.muster.core.shared.stream.Streams;
import dev.muster.spi.proctrack.Container;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** Joins one step's container to its streams, and explains tasks that are blocked on output. */
final class StepPipes {
  /** What the two pipes of a task that is gone can still hold, at the most. */
  private static final long PIPE_BYTES_PER_TASK = 2 << 20;

  private final Machine machine;
  private final Waits.Slot wait;
  private final @Nullable StepOutput output;
  private final @Nullable StepInput input;
  private final AgentContext agent;
  private final Order.Launch launch;

  /** Null until a task logs, or reports progress. */
  private volatile @Nullable StepLog log;

  private boolean blocked;
  private boolean closed;

  StepPipes(AgentContext agent, Order.Launch launch, StepContext step) {
    long key = launch.step().key();
    this.machine = agent.machine;
    this.wait = agent.waits.slot(launch.attempt(), launch.step().number());
    this.output =
        Streams.ofOutput(launch.spec()) ? agent.streams.openOutput(key, launch.job().spec()) : null;
    if (output != null && launch.reader() != null) {
      output.attachAnnounced(Address.node(launch.reader()));
    }
    boolean terminal = launch.spec().terminal().isPresent();
    this.input =
        (terminal ? step.ranks().contains(0) : Streams.ofInput(launch.spec()))
            ? agent.streams.openInput(key, launch.job().spec(), terminal)
            : null;
    // A step's functions return as much as a job's without waiting for a reader.
    if (output != null
        && !step.id().isBatch()
        && launch.spec().program().kind() == Program.Kind.FUNCTION) {
      output.allowUnread((long) Redirect.MAX_RESULT_BYTES * step.ranks().size());
    }
    this.agent = agent;
    this.launch = launch;
  }

  /** Any thread. Null once the step has ended, unless it has one. */
  @Nullable StepLog log(StepRun run) {
    if (log == null) {
      synchronized (this) {
        log = log == null && !closed ? new StepLog(agent, run) : log;
      }
    }
    return log;
  }

  void flushLog() {
    StepLog open = log;
    if (open != null && !closed) {
      open.flush();
    }
  }

  void connect(Container container) {
    if (output != null) {
      output.connect(container);
    }
    if (input != null && !closed) {
      input.connect(container);
    }
  }

  /** Any thread. The stage completes off the loop, since the tracker's code follows it. */
  CompletionStage<Void> output(int rank, Channel channel, byte[] bytes) {
    CompletableFuture<Void> room = new CompletableFuture<>();
    Runnable resume = () -> machine.plugins().run(() -> room.complete(null));
    machine.loop().postAlways(() -> write(rank, channel, bytes, resume));
    return room;
  }

  /** Any thread. An earlier agent has delivered this much of a task's channel. */
  void outputResumes(int rank, Channel channel, long offset) {
    if (output != null) {
      machine
          .loop()
          .post(
              () -> {
                output.resumeAt(rank, channel, offset);
                copy(channel, offset, new byte[0]);
              });
    }
  }

  /** Calls back when no restart of this agent could lose any of the output so far. */
  void whenDelivered(Runnable action) {
    if (output == null) {
      action.run();
    } else {
      output.whenDelivered(action);
    }
  }

  /** The container is about to be destroyed. */
  void disconnect() {
    if (output != null) {
      output.disconnect();
    }
  }

  void tasksAreGone(int tasks) {
    if (output != null) {
      output.allowOverdraft(PIPE_BYTES_PER_TASK * tasks);
    }
  }

  /** Ends both streams, and returns how many bytes the tasks wrote. */
  long close() {
    boolean first = !closed;
    synchronized (this) {
      closed = true;
    }
    StepLog written = log;
    if (written != null) {
      written.close();
    }
    if (first && keepsCopies()) {
      for (Channel channel : List.of(Channel.STDOUT, Channel.STDERR)) {
        agent.streams.pages().closeCopy(OutputName.of(launch, channel));
      }
    }
    wait.clear();
    if (input != null) {
      input.close();
    }
    if (output == null) {
      return 0;
    }
    output.end();
    return output.bytesWritten();
  }

  private void write(int rank, Channel channel, byte[] bytes, Runnable resume) {
    if (machine.loop().isBroken()) {
      return; // The task waits, and its tracker gives the output to the next machine.
    }
    if (output == null || closed || machine.loop().isClosed()) {
      resume.run();
      return;
    }
    copy(channel, output.bytesWritten(rank, channel), bytes);
    output.write(
        rank,
        channel,
        bytes,
        () -> {
          blocked = false;
          wait.clear();
          resume.run();
        });
    if (output.isBlocked() && !blocked) {
      blocked = true;
      wait.open(Wait.Kind.OUTPUT, "it goes on when its output is read");
    }
  }

  /** What a job's own process streams is copied for readers who do not take the stream. */
  private boolean keepsCopies() {
    return output != null
        && launch.step().number() == StepNumber.BATCH
        && launch.spec().program().kind() != Program.Kind.FUNCTION;
  }

  private void copy(Channel channel, long offset, byte[] bytes) {
    if (!closed && offset + bytes.length > 0 && keepsCopies()) {
      agent.streams.pages().copyOf(OutputName.of(launch, channel)).append(offset, bytes);
    }
  }
}
