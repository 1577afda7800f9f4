package dev.muster.sim;

import static java.util.concurrent.CompletableFuture.completedStage;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Channel;
import dev.muster.api.ClusterConfig;
import dev.muster.api.ExitStatus;
import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeSpec;
import dev.muster.api.Program;
import dev.muster.api.Scheduler;
import dev.muster.api.Signal;
import dev.muster.api.Usage;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.Clock;
import dev.muster.api.spi.Packet;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.api.spi.StepContext;
import dev.muster.api.spi.Transport;
import dev.muster.core.Agent;
import dev.muster.core.Controller;
import dev.muster.core.MachineExecutors;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.ProcessTracker;
import dev.muster.spi.proctrack.RecoverRequest;
import dev.muster.spi.proctrack.StartRequest;
import dev.muster.spi.proctrack.TaskListener;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.function.Predicate;

/** A controller and agents on the public SPIs alone, with every packet and plugin call counted. */
final class CountedCluster {
  final VirtualClock clock = VirtualClock.seeded(0);
  final List<Sent> sent = new ArrayList<>();
  final List<String> calls = new ArrayList<>();
  final List<StepContext> started = new ArrayList<>();
  final MemoryStore controllerStore = new MemoryStore();
  final Map<String, MemoryStore> agentStores = new HashMap<>();
  final Map<Address, Transport.Receiver> receivers = new HashMap<>();

  /** The actions of the alarms that agents have set for one second. */
  final List<Runnable> alarmsOfOneSecond = new ArrayList<>();

  ClusterConfig config = ClusterConfig.defaults();
  boolean reliable;
  boolean encodes;
  boolean stores;
  boolean neverBlocks;
  Predicate<Sent> loses = packet -> false;
  Predicate<Sent> refuses = packet -> false;
  Runnable duringStart = () -> {};
  Duration destroyTime = Duration.ZERO;

  /** What is added to the agents' time, as by a call that blocks. */
  Duration skew = Duration.ZERO;

  /** How long a task waits for its thread, while more inputs come in. */
  Duration threadDelay = Duration.ZERO;

  int pluginTasks;
  Scheduler scheduler;

  private final Map<String, Agent> agents = new HashMap<>();
  private final Map<String, Task> tasks = new HashMap<>();
  private final Executor executor = task -> clock.schedule(threadDelay, task);
  private int nodes;
  private Controller controller;

  record Sent(Address from, Packet packet) {
    /** A batch has the type 30, and its count after the type of its first frame. */
    int frames() {
      byte[] bytes = packet.bytes();
      return bytes[1] != 30 ? 1 : bytes[3] >= 0 ? bytes[3] : (bytes[3] & 0x7f) | bytes[4] << 7;
    }

    boolean isFromController() {
      return from.equals(Address.CONTROLLER);
    }
  }

  /** A job whose task ends after so many milliseconds. */
  static JobSpec.Builder taking(int millis) {
    return JobSpec.command("wait", Integer.toString(millis));
  }

  void start(int nodeCount) {
    nodes = nodeCount;
    startController();
    for (int node = 1; node <= nodes; node++) {
      restartAgent("n" + node);
    }
    sent.clear();
    pluginTasks = 0;
  }

  void restartController() {
    controller.close();
    clock.advance(Duration.ZERO);
    startController();
  }

  private void startController() {
    Controller.Builder builder =
        Controller.builder(clock, new End(Address.CONTROLLER))
            .config(config)
            .executors(MachineExecutors.of(executor, executor, executor));
    for (int node = 1; node <= nodes; node++) {
      builder.node(NodeSpec.named("n" + node).cpus(64).build());
    }
    controller = (stores ? builder.store(controllerStore) : builder).start();
    scheduler = controller.scheduler();
  }

  void restartAgent(String node) {
    Optional.ofNullable(agents.get(node)).ifPresent(Agent::close);
    clock.advance(Duration.ZERO);
    Executor plugins =
        task -> {
          pluginTasks++;
          executor.execute(task);
        };
    Agent.Builder builder =
        Agent.builder(node, new AgentClock(), new End(Address.node(node)))
            .executors(MachineExecutors.of(executor, plugins, executor).storingOn(executor))
            .bootId("boot")
            .tracker(new Tracker());
    if (stores) {
      builder.store(agentStores.computeIfAbsent(node, name -> new MemoryStore()));
    }
    agents.put(node, builder.start());
    clock.advance(Duration.ofMillis(1));
  }

  <T> T await(CompletionStage<T> stage) {
    CompletableFuture<T> future = stage.toCompletableFuture();
    assertThat(clock.runUntil(future::isDone, Duration.ofHours(1))).isTrue();
    return future.join();
  }

  Job submit(JobSpec.Builder spec) {
    return await(scheduler.submit(spec.build()));
  }

  /** Runs a job to a good end, and returns how long that took. */
  Duration run(JobSpec.Builder spec) {
    Duration before = clock.monotonic();
    assertThat(await(submit(spec).completion()).state()).isEqualTo(JobState.COMPLETED);
    return clock.monotonic().minus(before);
  }

  long bytesSent() {
    return sent.stream().mapToLong(each -> each.packet.bytes().length).sum();
  }

  private final class AgentClock implements Clock {
    @Override
    public Duration monotonic() {
      return clock.monotonic().plus(skew);
    }

    @Override
    public Instant wall() {
      return clock.wall();
    }

    @Override
    public Alarm schedule(Duration delay, Runnable action) {
      if (delay.equals(Duration.ofSeconds(1))) {
        alarmsOfOneSecond.add(action);
      }
      return clock.schedule(delay, action);
    }
  }

  private final class End implements Transport {
    private final Address self;

    End(Address self) {
      this.self = self;
    }

    @Override
    public void open(Receiver receiver) {
      receivers.put(self, receiver);
    }

    @Override
    public boolean send(Packet packet) {
      Sent record = new Sent(self, packet);
      Receiver to = receivers.get(packet.peer());
      sent.add(record);
      Packet arriving =
          encodes ? Packet.of(self, packet.lane(), packet.bytes()) : packet.withPeer(self);
      return to != null && !refuses.test(record) && (loses.test(record) || to.receive(arriving));
    }

    @Override
    public boolean isReliable() {
      return reliable;
    }

    @Override
    public OptionalInt ends(Address node) {
      return OptionalInt.of(1);
    }

    @Override
    public void close() {
      receivers.remove(self);
    }
  }

  /** Its name is looked for in the log. */
  final class Tracker implements ProcessTracker {
    @Override
    public String name() {
      return "counted";
    }

    @Override
    public boolean runs(Program.Kind kind) {
      return true;
    }

    @Override
    public boolean neverBlocks() {
      return neverBlocks;
    }

    @Override
    public CompletionStage<Container> start(StartRequest request) {
      calls.add("start");
      started.add(request.step());
      duringStart.run();
      Task task = new Task(request.tasks().get(0).rank(), request.listener());
      tasks.put(request.step().toString(), task);
      Program program = request.step().spec().program();
      if (program.kind() == Program.Kind.FUNCTION) { // It returns its input at once.
        var unused = request.listener().output(0, Channel.STDOUT, program.bytes());
        if (!program.name().equals("unended")) {
          request.listener().outputEnded(0, Channel.STDOUT);
        }
        request.listener().outputEnded(0, Channel.STDERR);
      }
      long millis = program.arguments().stream().mapToLong(Long::parseLong).sum();
      clock.schedule(Duration.ofMillis(millis), () -> task.end(ExitStatus.SUCCESS));
      return completedStage(task);
    }

    @Override
    public CompletionStage<Optional<Container>> recover(RecoverRequest request) {
      Task task = tasks.get(request.step().toString());
      started.add(request.step());
      task.listener = request.listener();
      return completedStage(Optional.of(task));
    }
  }

  private final class Task implements Container {
    private final CompletableFuture<Void> empty = new CompletableFuture<>();
    private final int rank;
    private TaskListener listener;

    Task(int rank, TaskListener listener) {
      this.rank = rank;
      this.listener = listener;
    }

    void end(ExitStatus status) {
      if (empty.complete(null)) {
        listener.exitedAndEmpty(rank, status, Usage.NONE);
      }
    }

    @Override
    public String handle() {
      return "task";
    }

    @Override
    public CompletionStage<Void> signal(Signal signal) {
      calls.add("signal");
      if (!signal.equals(Signal.CONT)) {
        end(ExitStatus.signalled(signal));
      }
      return completedStage(null);
    }

    @Override
    public CompletionStage<List<ProcessInfo>> inspect() {
      calls.add("inspect");
      return completedStage(List.of());
    }

    @Override
    public CompletionStage<Void> awaitEmpty() {
      calls.add("awaitEmpty");
      return empty;
    }

    @Override
    public CompletionStage<Void> destroy() {
      calls.add("destroy");
      CompletableFuture<Void> done = new CompletableFuture<>();
      clock.schedule(destroyTime, () -> done.complete(null));
      return done;
    }
  }
}
