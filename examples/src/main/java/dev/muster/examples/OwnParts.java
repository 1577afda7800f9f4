package dev.muster.examples;

import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.Clock;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.HookRequest;
import dev.muster.core.Agent;
import dev.muster.core.Controller;
import dev.muster.core.MachineExecutors;
import dev.muster.local.LocalTracker;
import dev.muster.local.ProcessTrackers;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledThreadPoolExecutor;

/** Builds a controller and an agent on the host's own clock, transport and threads. */
public final class OwnParts {
  private OwnParts() {}

  public static void main(String[] args) {
    ScheduledThreadPoolExecutor loop = new ScheduledThreadPoolExecutor(1);
    loop.setRemoveOnCancelPolicy(true);
    ExecutorService workers =
        Executors.newCachedThreadPool(task -> new Thread(task, "host-worker"));
    try (LocalTracker tracker = ProcessTrackers.automatic()) {
      Clock clock = new HostClock(loop);
      HostBus bus = new HostBus();
      MachineExecutors executors = MachineExecutors.of(loop, workers, workers);

      Controller controller =
          Controller.builder(clock, bus.transport(Address.CONTROLLER))
              .executors(executors)
              .node(NodeSpec.named("worker").cpus(4).build())
              .start();
      Agent agent =
          Agent.builder("worker", clock, bus.transport(Address.node("worker")))
              .executors(executors)
              .tracker(tracker)
              .hook(HookPoint.PROLOG, OwnParts::prolog)
              .start();

      Job job = controller.scheduler().submit(JobSpec.command("echo", "hello").build()).join();
      System.out.println(job.completion().join());
      agent.stop().join();
      controller.stop().join();
    } finally {
      loop.shutdownNow();
      workers.shutdown();
    }
  }

  private static CompletionStage<?> prolog(HookRequest request) {
    String thread = Thread.currentThread().getName();
    System.out.println("prolog of " + request.job().orElseThrow() + ", in " + thread);
    return CompletableFuture.completedFuture("done");
  }
}
