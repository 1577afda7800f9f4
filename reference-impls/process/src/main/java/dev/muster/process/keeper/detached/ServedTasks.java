package dev.muster.process.keeper.detached;

import static java.util.Objects.requireNonNull;

import dev.muster.api.Channel;
import dev.muster.api.ExitStatus;
import dev.muster.api.Signal;
import dev.muster.api.Usage;
import dev.muster.process.container.Boundary;
import dev.muster.process.keeper.InProcessKeeper;
import dev.muster.process.keeper.TaskGroup;
import dev.muster.process.launch.BarrierLog;
import dev.muster.process.launch.Launch;
import dev.muster.process.linux.OsException;
import dev.muster.process.linux.SpawnThreads;
import dev.muster.process.procfs.ProcessId;
import dev.muster.process.threads.Stages;
import dev.muster.spi.proctrack.StartException;
import dev.muster.spi.proctrack.TaskListener;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One container's tasks in a keeper. It records what they do, and tells whichever agent asks. */
final class ServedTasks implements TaskListener {
  private static final int MAX_REASON = 8192;

  private record Exit(ExitStatus status, Usage usage) {}

  private final String name;

  private final TaskGroup group;
  private final List<ProcessId> pids = Collections.synchronizedList(new ArrayList<>());
  private final Map<StreamId, OutputBuffer> outputs = new LinkedHashMap<>();
  private final Map<Integer, Exit> exits = new ConcurrentHashMap<>();
  private final Map<Integer, String> reasons = new HashMap<>();
  private final BarrierLog<Consumer<Connection>> barriers = new BarrierLog<>();
  private @Nullable Consumer<Connection> abort;
  private final CompletableFuture<Void> startOver = new CompletableFuture<>();
  private StartOutcome outcome = StartOutcome.STARTED;
  private String refusal = "";
  private boolean startEnded;

  /** Whether a task has written or reached a barrier, which the news of the start must precede. */
  private volatile boolean hasSpoken;

  private final Runnable tellStart = this::tellIfUntold;

  /** The agent that events are sent to, once it has been told how the start ended. */
  private @Nullable Connection listening;

  private @Nullable Connection attached;

  /** Makes the AT_GATE frame for each agent that attaches while a task waits at its gate. */
  private @Nullable Supplier<FrameWriter> atGate;

  private boolean released;

  private CompletableFuture<String> admission = new CompletableFuture<>();

  /**
   * The last write to the tasks' input. If its agent has died, the next agent's writes follow it.
   */
  private CompletionStage<Void> input = startOver;

  ServedTasks(
      Launch launch,
      boolean gated,
      InProcessKeeper spawner,
      Connection agent,
      AtomicLong keptBytes) {
    name = launch.label();

    attached = agent;
    TaskList.of(launch)
        .streams()
        .forEach(id -> outputs.put(id, new OutputBuffer(name, id, keptBytes)));
    group =
        spawner.keepGated(launch, gated ? Optional.of(this::askToAdmit) : Optional.empty(), this);
  }

  /**
   * Opening a job's files can take any time, so each start has a thread. It is one that may be the
   * tasks' parent, which saves handing each spawn to another.
   *
   * @param lingers whether the news of the start may wait a moment for that of an exit
   */
  void start(SpawnThreads parents, boolean lingers) {
    try {
      parents.execute(() -> startHere(lingers));
    } catch (OsException noThread) {
      endStart(StartException.nodeFault("cannot start a task: " + noThread.text()), false);
    }
  }

  private void startHere(boolean lingers) {
    RuntimeException failure = Stages.failureOf(() -> group.start(pids::add));
    if (failure != null) {
      group.signalGroups(Signal.KILL); // No agent may be there to do it.
    }
    endStart(failure, lingers && failure == null);
  }

  private void endStart(@Nullable RuntimeException failure, boolean lingers) {
    synchronized (this) {
      if (failure != null) {
        outcome = StartOutcome.of(failure);
        refusal =
            failure instanceof StartException
                ? String.valueOf(failure.getMessage())
                : failure.toString();
      }
      if (lingers && attached != null && exits.isEmpty() && !hasSpoken) {
        attached.linger(tellStart);
      } else {
        tellAll();
      }
      startEnded = true;
    }
    startOver.complete(null);
  }

  private void askToAdmit(String fifoName, int[] candidates) {
    CompletableFuture<String> answer = new CompletableFuture<>();
    synchronized (this) {
      admission = answer;
      atGate = () -> Message.AT_GATE.about(name).putText(fifoName).putInts(candidates);
      if (released) {
        abandonGate();
      } else if (attached != null) {
        attached.send(atGate.get());
      }
    }
    if (!answer.join().isEmpty()) {
      throw StartException.nodeFault(answer.join());
    }
  }

  private synchronized void abandonGate() {
    released = true;
    admitted("the tasks were given up while they were starting");
  }

  synchronized void attach(Connection agent) {
    attached = agent;
    if (startEnded) {
      tellAll();
    } else if (atGate != null) {
      agent.send(atGate.get());
    }
  }

  synchronized void detach() {
    attached = null;
    listening = null;

    outputs.values().forEach(OutputBuffer::detach);
  }

  private synchronized void tellIfUntold() {
    if (startEnded && listening == null && attached != null) {
      attached.cancel(tellStart);
      tellAll();
    }
  }

  private void tellAll() {
    Connection agent = attached;
    listening = agent;
    if (agent != null) {
      // An agent must know which barrier the tasks are at by the time that it has their container.
      barriers.replay(news -> news.accept(agent));
      if (abort != null) {
        abort.accept(agent);
      }
      boolean ended =
          outcome == StartOutcome.STARTED && !pids.isEmpty() && exits.size() == pids.size();
      FrameWriter started = started(name, outcome, refusal, List.copyOf(pids), ended);
      if (ended) {
        agent.sendWithNext(started);
      } else {
        agent.send(started);
      }
      if (outcome == StartOutcome.STARTED) {
        outputs.values().forEach(output -> output.attach(agent, ended));
        exits.forEach(this::tell);
      }
    }
  }

  static FrameWriter started(
      String name, StartOutcome outcome, String refusal, List<ProcessId> pids, boolean ended) {
    return Message.STARTED
        .about(name)
        .putInt(outcome.code())
        .putText(refusal.substring(0, Math.min(refusal.length(), MAX_REASON)))
        .putInts(pids.stream().mapToInt(ProcessId::pid).toArray())
        .putBoolean(ended);
  }

  private void tell(int rank, Exit exit) {
    if (listening != null) {
      listening.send(
          Message.EXITED
              .about(name)
              .putInt(rank)
              .putInt(exit.status.code())
              .putInt(exit.status.signal().map(Signal::number).orElse(0))
              .putLong(exit.usage.userCpu().toNanos())
              .putLong(exit.usage.systemCpu().toNanos())
              .putLong(exit.usage.maxResidentBytes())
              .putText(reasons.getOrDefault(rank, "")));
    }
  }

  /** Takes a message about these tasks. Called by one thread. */
  void handle(Frame frame, Connection agent) {
    switch (frame.message) {
      case ADMITTED -> admitted(frame.getText());
      case MORE -> output(frame.getStream()).more();
      case DELIVERED -> output(frame.getStream()).delivered(frame.getLong());
      case INPUT -> {
        byte[] bytes = frame.getBytes();
        input = input.thenCompose(free -> group.write(bytes));
        Stages.whenDone(input, () -> agent.send(Message.WRITTEN.about(name)));
      }
      case ANNOUNCE ->
          Stages.whenDone(
              group.announce(frame.getText()), () -> agent.send(Message.ANNOUNCED.about(name)));
      case RESIZE -> group.resize(frame.getSize());
      case PASS -> group.pass(frame.getInt(), frame.getBytes());
      case CLOSE_INPUT -> Stages.whenDone(input, group::closeInput);
      default -> {}
    }
  }

  private synchronized void admitted(String failure) {
    atGate = null;
    admission.complete(failure);
  }

  private OutputBuffer output(StreamId stream) {
    return requireNonNull(outputs.get(stream));
  }

  boolean areLive() {
    return !startOver.isDone() || (!pids.isEmpty() && !group.exited().isDone());
  }

  void kill(Boundary boundary) {
    List.copyOf(pids).forEach(boundary::add);
    boundary.kill(group);
  }

  /** Completes when the tasks are reaped. Any that still runs is killed. */
  CompletionStage<Void> release() {
    abandonGate();
    return startOver
        .thenCompose(
            over -> {
              if (pids.isEmpty()) {
                return Stages.DONE;
              } else if (!group.exited().isDone()) {
                group.signalGroups(Signal.KILL);
              }
              return group.exited();
            })
        .thenRun(
            () -> {
              outputs.values().forEach(OutputBuffer::detach);
              group.release();
              outputs.values().forEach(OutputBuffer::discard);
            });
  }

  @Override
  public synchronized void exited(int rank, ExitStatus status, Usage usage) {
    Exit exit = new Exit(status, usage);
    exits.put(rank, exit);
    tell(rank, exit);
    tellIfUntold();
  }

  @Override
  public synchronized void arrived(int rank, int barrier, byte[] data) {
    barriers.arrived(
        rank, told(agent -> agent.send(BarrierFrames.arrived(name, rank, barrier, data))));
    taskHasSpoken();
  }

  @Override
  public synchronized void passed(int barrier, byte[] data) {
    barriers.passed(told(agent -> BarrierFrames.passed(name, barrier, data, agent::send)));
  }

  @Override
  public synchronized void aborted(int rank, ExitStatus status, String reason) {
    if (abort == null) {
      abort = told(agent -> agent.send(BarrierFrames.aborted(name, rank, status, reason)));
      taskHasSpoken();
    }
  }

  private void taskHasSpoken() {
    if (!hasSpoken) {
      hasSpoken = true;
      tellIfUntold();
    }
  }

  private Consumer<Connection> told(Consumer<Connection> news) {
    if (listening != null) {
      news.accept(listening);
    }
    return news;
  }

  @Override
  public synchronized void failed(int rank, String reason) {
    reasons.put(rank, reason);
  }

  @Override
  public CompletionStage<Void> output(int rank, Channel channel, byte[] bytes) {
    taskHasSpoken();
    return output(new StreamId(rank, channel)).add(bytes);
  }

  @Override
  public void outputEnded(int rank, Channel channel) {
    output(new StreamId(rank, channel)).end(!exits.containsKey(rank));
  }
}
