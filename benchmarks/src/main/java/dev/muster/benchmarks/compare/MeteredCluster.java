package dev.muster.benchmarks.compare;

import static com.google.common.base.Preconditions.checkState;

import dev.muster.api.ClusterConfig;
import dev.muster.api.ExitStatus;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.api.NodeState;
import dev.muster.api.Program;
import dev.muster.api.Resource;
import dev.muster.api.Scheduler;
import dev.muster.api.Signal;
import dev.muster.api.Usage;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.core.Agent;
import dev.muster.core.Controller;
import dev.muster.core.MachineExecutors;
import dev.muster.local.InProcessNetwork;
import dev.muster.sim.VirtualClock;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.ProcessTracker;
import dev.muster.spi.proctrack.StartRequest;
import dev.muster.spi.proctrack.TaskListener;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;

/**
 * The real controller and real agents on one thread and a virtual clock, with tasks that only
 * sleep. It measures the CPU time of the controller's turns, which leaves garbage collection out.
 */
final class MeteredCluster {
  private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

  final VirtualClock clock = VirtualClock.seeded(1);
  final Scheduler scheduler;
  long tasksStarted;
  long controllerNanos;
  long longestTurnNanos;

  MeteredCluster(int nodes, int cpus, ClusterConfig config) {
    InProcessNetwork network = new InProcessNetwork();
    Executor others = clock.executor();
    Controller.Builder controller =
        Controller.builder(clock, network.transport(Address.CONTROLLER))
            .config(config)
            .executors(
                MachineExecutors.of(turn -> others.execute(() -> meter(turn)), others, others));
    for (int i = 0; i < nodes; i++) {
      NodeSpec.Builder node = NodeSpec.named("n" + i).cpus(cpus).memoryMb(cpus * 4096L);
      controller.node((i % 10 == 0 ? node.resource(Resource.gpus(4)) : node).build());
    }
    scheduler = controller.start().scheduler();
    ProcessTracker tracker = new Sleepers();
    MachineExecutors shared = MachineExecutors.of(others, others, others);
    for (int i = 0; i < nodes; i++) {
      Agent.builder("n" + i, clock, network.transport(Address.node("n" + i)))
          .tracker(tracker)
          .executors(shared)
          .start();
      if (i % 1000 == 0) {
        clock.advance(Duration.ofMillis(100));
      }
    }
    clock.advance(Duration.ofSeconds(1));
    checkState(
        await(scheduler.node("n" + (nodes - 1))).state() == NodeState.IDLE,
        "the nodes did not come up");
  }

  /** A job whose one task runs for this long. */
  static JobSpec.Builder sleeping(Duration time) {
    return JobSpec.command("sleep", Long.toString(time.toMillis()));
  }

  <T> T await(CompletableFuture<T> answer) {
    checkState(clock.runUntil(answer::isDone, Duration.ofDays(1)), "there was no answer");
    return answer.join();
  }

  void resetMeters() {
    tasksStarted = 0;
    controllerNanos = 0;
    longestTurnNanos = 0;
  }

  private void meter(Runnable turn) {
    long start = THREADS.getCurrentThreadCpuTime();
    turn.run();
    long spent = THREADS.getCurrentThreadCpuTime() - start;
    controllerNanos += spent;
    longestTurnNanos = Math.max(longestTurnNanos, spent);
  }

  private final class Sleepers implements ProcessTracker {
    @Override
    public String name() {
      return "sleepers";
    }

    @Override
    public boolean runs(Program.Kind kind) {
      return true;
    }

    @Override
    public CompletionStage<Container> start(StartRequest request) {
      tasksStarted++;
      Duration time =
          Duration.ofMillis(Long.parseLong(request.step().spec().program().arguments().get(0)));
      TaskListener listener = request.listener();
      List<Integer> ranks = request.step().ranks();
      clock.schedule(
          time, () -> ranks.forEach(rank -> listener.exited(rank, ExitStatus.SUCCESS, Usage.NONE)));
      return CompletableFuture.completedStage(Ended.CONTAINER);
    }
  }

  /** Nothing is killed here, so a container is asked only after its tasks have ended. */
  private enum Ended implements Container {
    CONTAINER;

    @Override
    public String handle() {
      return "";
    }

    @Override
    public CompletionStage<Void> signal(Signal signal) {
      return awaitEmpty();
    }

    @Override
    public CompletionStage<List<ProcessInfo>> inspect() {
      return CompletableFuture.completedStage(List.of());
    }

    @Override
    public CompletionStage<Void> awaitEmpty() {
      return CompletableFuture.allOf();
    }

    @Override
    public CompletionStage<Void> destroy() {
      return awaitEmpty();
    }
  }
}
