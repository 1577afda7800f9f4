package dev.muster.process.keeper.detached;

import dev.muster.api.Redirect;
import dev.muster.api.Signal;
import dev.muster.api.spi.ReadRequest;
import dev.muster.process.keeper.GatedChildren;
import dev.muster.process.keeper.Keeper;
import dev.muster.process.keeper.TaskGroup;
import dev.muster.process.launch.Launch;
import dev.muster.process.launch.TempFiles;
import dev.muster.process.linux.DirectSpawn;
import dev.muster.process.linux.Processes;
import dev.muster.process.procfs.JvmId;
import dev.muster.process.procfs.ProcessId;
import dev.muster.process.threads.Deadline;
import dev.muster.spi.proctrack.FilePart;
import dev.muster.spi.proctrack.StartException;
import dev.muster.spi.proctrack.TaskListener;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * An agent's connection to one keeper. What the keeper says reaches only the containers that were
 * given to it. One that breaks the protocol or stops answering is killed.
 */
public final class KeeperLink {
  private static final Logger LOG = LoggerFactory.getLogger(KeeperLink.class);

  /** Only a release lingers, and steps on many nodes follow each other within this time. */
  private static final Duration LINGER = Duration.ofMillis(100);

  private static final int MAX_SILENT_TICKS = 8;
  private static final Duration DEATH_TIMEOUT = Duration.ofSeconds(5);

  private final KeeperName name;
  private final Path directory;
  private final Path temporaryDirectory;
  private final boolean trusted;
  private final Executor workers;
  private final ThreadFactory threads;
  private final Connection connection;
  private final LaunchWriter launches = new LaunchWriter();
  private final RemoteReads reads = new RemoteReads();
  private final Map<String, RemoteTasks> containers = new ConcurrentHashMap<>();
  private final CompletableFuture<Void> answeredOrGone = new CompletableFuture<>();
  private final AtomicInteger silentTicks = new AtomicInteger();
  private volatile String cause = "died";
  private volatile boolean disconnected;
  private long startsSent;

  /** How many starts the keeper had read, once it is known to have ended. */
  private volatile long startsRead = Long.MAX_VALUE;

  private Duration idleTimeout = Duration.ZERO;
  private Deadline idleAt = Deadline.after(Duration.ofMinutes(1));
  private List<String> environment = List.of();
  private boolean retiring;
  private boolean gone;

  KeeperLink(
      KeeperName name,
      Path directory,
      Path temporaryDirectory,
      boolean trusted,
      Executor workers,
      ThreadFactory threads)
      throws IOException {
    this.name = name;
    this.directory = directory;
    this.temporaryDirectory = temporaryDirectory;
    this.trusted = trusted;
    this.workers = workers;
    this.threads = threads;
    SocketChannel channel = SocketChannel.open(StandardProtocolFamily.UNIX);
    try {
      Connection.withAddress(directory.resolve(name.toString()), channel::connect);
      connection = new Connection(channel, Message.MAX_BYTES_TO_AGENT, LINGER);
    } catch (IOException | RuntimeException e) {
      channel.close();
      throw e;
    }
  }

  void begin(Duration agentTimeout, Runnable whenGone) {
    setAgentTimeout(agentTimeout);
    threads.newThread(() -> listen(whenGone)).start();
  }

  void setAgentTimeout(Duration timeout) {
    send(Message.HELLO.frame().putLong(timeout.toMillis()));
  }

  KeeperName name() {
    return name;
  }

  public JvmId owner() {
    return name.owner();
  }

  /** The directory in which the keeper makes its scripts and its gates' FIFOs. */
  public Path temporaryDirectory() {
    return temporaryDirectory;
  }

  /**
   * A keeper for the container of this name.
   *
   * @param begin is run before any task can, and prevents that if it throws
   */
  public Keeper keeperOf(String container, JobUser user, Runnable begin) {
    return new Keeper() {
      @Override
      public TaskGroup keep(Launch launch, Optional<IntConsumer> move, TaskListener listener) {
        Launch placed = launch.in(directoryFor(user, launch.directory()));
        TaskList list = TaskList.of(launch);
        // Input waits for the news of the start, and so does a score that the agent gives.
        boolean lingers =
            launch.terminal().isEmpty()
                && !hasStreamedInput(launch)
                && (move.isPresent() || placesTasks());
        Runnable request = () -> sendStart(container, placed, move.isPresent(), lingers);
        TaskEvents events = new TaskEvents(list, listener);
        return new RemoteTasks(KeeperLink.this, container, request, move, begin, events, List.of());
      }

      /**
       * Another user's keeper may write to no cgroup. One that gets new tasks spawns as this JVM
       * does.
       */
      @Override
      public boolean placesTasks() {
        return trusted && DirectSpawn.works();
      }
    };
  }

  /** Has the keeper read a part of a file, which it does as its user. */
  public CompletionStage<FilePart> read(JobUser user, ReadRequest request) {
    return reads.ask(this, directoryFor(user, request.spec().directory()), request);
  }

  private static String directoryFor(JobUser user, Optional<String> ofJob) {
    String given = ofJob.orElse("");
    return given.startsWith("/") ? given : user.directory() + "/" + given;
  }

  private static boolean hasStreamedInput(Launch launch) {
    return launch.tasks().stream().anyMatch(task -> task.input().kind() == Redirect.Kind.STREAM);
  }

  private void sendStart(String container, Launch launch, boolean gated, boolean lingers) {
    synchronized (launches) {
      FrameWriter frame =
          launches.write(
              launch, Message.START.about(container).putBoolean(gated).putBoolean(lingers));
      startsSent++;
      RemoteTasks tasks = containers.get(container);
      if (tasks != null) {
        tasks.sentAs(startsSent);
      }
      send(frame);
    }
  }

  /**
   * Tasks that an earlier agent gave it. Starting them attaches to them, lets those that are still
   * to start pass through {@code move}, and throws if their start failed.
   */
  public TaskGroup inherit(
      String container,
      TaskList taskList,
      List<ProcessId> known,
      IntConsumer move,
      TaskListener listener) {
    return new RemoteTasks(
            this,
            container,
            () -> send(Message.ATTACH.about(container)),
            Optional.of(move),
            () -> {},
            new TaskEvents(taskList, listener),
            known)
        .inherited();
  }

  /** Keeps the keeper from being retired as idle for a while. Returns false if that is too late. */
  boolean reserve(JobUser user, Duration idle) {
    answeredOrGone.join();
    synchronized (this) {
      if (retiring || gone || disconnected) {
        return false;
      }
      idleTimeout = idle;
      idleAt = Deadline.after(idle);
      if (!environment.equals(user.environment())) {
        environment = user.environment();
        send(Message.ENVIRONMENT.frame().putTexts(environment));
      }
      return true;
    }
  }

  void register(String container, RemoteTasks tasks) {
    synchronized (this) {
      if (!gone) {
        containers.put(container, tasks);
        return;
      }
    }
    tasks.keeperGone(lossReason());
  }

  void unregister(String container) {
    containers.remove(container);
  }

  /** As {@link Connection#send}. */
  void send(FrameWriter frame) {
    connection.send(frame);
  }

  /** As {@link Connection#sendSoon}. */
  void sendSoon(FrameWriter frame) {
    connection.sendSoon(frame);
  }

  /** Whether a keeper that has gone may have read the start with this number. */
  boolean mayHaveRead(long start) {
    return start <= startsRead;
  }

  Executor workers() {
    return workers;
  }

  /** A failure that a user may have caused must not drain the node. */
  StartException nodeFaultIfTrusted(String message) {
    return trusted ? StartException.nodeFault(message) : StartException.jobFault(message);
  }

  synchronized void tick() {
    if (!containers.isEmpty()) {
      idleAt = Deadline.after(idleTimeout);
    } else if (idleAt.hasPassed() && !retiring) {
      retiring = true;
      send(Message.RETIRE.frame());
    }
    // Ticks are counted, not time, so that a pause of the agent is not held against the keeper.
    int silent = silentTicks.getAndIncrement();
    if (silent == 0) {
      send(Message.PING.frame());
    } else if (silent < MAX_SILENT_TICKS) {
      Processes.signal(owner().process(), Signal.CONT); // Its user may have stopped it.
    } else if (silent == MAX_SILENT_TICKS) {
      // The connection stays open for one more tick, so that all the keeper had sent is read.
      cause = "stopped answering and was killed";
      Processes.signal(owner().process(), Signal.KILL);
    } else {
      connection.close();
    }
  }

  private void listen(Runnable whenGone) {
    try {
      for (Frame frame; (frame = connection.read()) != null; ) {
        silentTicks.set(0);
        answeredOrGone.complete(null);
        RemoteTasks tasks = containers.get(frame.container);
        if (frame.message == Message.FILE_PART) {
          reads.answered(frame);
        } else if (tasks != null) {
          tasks.handle(frame);
        }
      }
    } catch (RuntimeException e) {
      cause = "broke the protocol and was killed";
      LOG.warn("Cannot understand the keeper {}", name, e);
    }
    connection.close();
    try {
      if (!disconnected) {
        cleanUpAfterKeeper();
      }
    } finally {
      synchronized (this) {
        gone = true;
      }
      whenGone.run();
      answeredOrGone.complete(null);
      containers
          .values()
          .forEach(
              disconnected ? RemoteTasks::disconnected : tasks -> tasks.keeperGone(lossReason()));
    }
  }

  private void cleanUpAfterKeeper() {
    boolean expected;
    synchronized (this) {
      expected = retiring || containers.isEmpty();
      retiring = true;
    }
    if (!expected) {
      LOG.warn(
          "The keeper with pid {} {}; see {}",
          owner().process().pid(),
          cause,
          KeeperCommand.log(directory, name.uid()));
    }
    Processes.signal(owner().process(), Signal.KILL);
    if (Processes.awaitEnd(owner().process(), Deadline.after(DEATH_TIMEOUT))) {
      startsRead = StartCount.of(directory, name);
      GatedChildren.clearAfter(owner(), temporaryDirectory);
      TempFiles.delete(StartCount.path(directory, name));
      TempFiles.delete(directory.resolve(name.toString()));
    }
  }

  private String lossReason() {
    return "its keeper, pid " + owner().process().pid() + ", " + cause;
  }

  void disconnect() {
    disconnected = true;
    connection.close();
  }
}
