package dev.muster.examples;

import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.HookRequest;
import dev.muster.core.Agent;
import dev.muster.core.Controller;
import dev.muster.local.InProcessNetwork;
import dev.muster.local.LocalTracker;
import dev.muster.local.ProcessTrackers;
import dev.muster.local.SystemClock;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/** Builds a controller and an agent from SPI instances, any of which could be the host's own. */
public final class OwnParts {
  private OwnParts() {}

  public static void main(String[] args) {
    InProcessNetwork network = new InProcessNetwork();
    try (SystemClock clock = new SystemClock();
        LocalTracker tracker = ProcessTrackers.automatic();
        Controller controller =
            Controller.builder(clock, network.transport(Address.CONTROLLER))
                .node(NodeSpec.named("worker").cpus(4).build())
                .start()) {
      Agent agent =
          Agent.builder("worker", clock, network.transport(Address.node("worker")))
              .tracker(tracker)
              .hook(HookPoint.PROLOG, OwnParts::prolog)
              .start();

      Job job = controller.scheduler().submit(JobSpec.command("echo", "hello").build()).join();
      System.out.println(job.completion().join());
      agent.stop().join();
    }
  }

  private static CompletionStage<?> prolog(HookRequest request) {
    System.out.println("prolog of " + request.job().orElseThrow());
    return CompletableFuture.completedFuture("done");
  }
}
