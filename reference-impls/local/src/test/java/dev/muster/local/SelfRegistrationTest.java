package dev.muster.local;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.NodeQuery;
import dev.muster.api.NodeSpec;
import dev.muster.api.Scheduler;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.Clock;
import dev.muster.api.spi.Packet;
import dev.muster.api.spi.Transport;
import dev.muster.core.Agent;
import dev.muster.core.Controller;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;

class SelfRegistrationTest {
  private final InProcessNetwork network = new InProcessNetwork();

  @Test
  void agentsAddTheirOwnNodesOnlyWhileThereIsRoom() throws Exception {
    try (SystemClock clock = new SystemClock();
        Controller controller =
            Controller.builder(clock, network.transport(Address.CONTROLLER))
                .node(NodeSpec.named("listed").cpus(2).build())
                .selfRegistration(2)
                .start()) {
      Scheduler scheduler = controller.scheduler();
      CountDownLatch registered = new CountDownLatch(2);
      try (Agent listed = start(clock, "listed", registered);
          Agent early = start(clock, "early", registered)) {
        registered.await();
        // Its offer is on its way before the query is.
        CountDownLatch offered = new CountDownLatch(1);
        try (Agent late =
            Agent.builder("late", clock, announcing("late", offered)).offer(spec("late")).start()) {
          offered.await();

          assertThat(scheduler.nodes(NodeQuery.all()).join().items())
              .map(node -> node.name() + " " + node.spec().cpus())
              .containsExactly("listed 2", "early 9");
        }
      }
    }
  }

  private Agent start(Clock clock, String name, CountDownLatch registered) {
    return Agent.builder(name, clock, network.transport(Address.node(name)))
        .offer(spec(name))
        .onConfigured(registered::countDown)
        .start();
  }

  private static NodeSpec spec(String name) {
    return NodeSpec.named(name).cpus(9).build();
  }

  private Transport announcing(String name, CountDownLatch sent) {
    Transport transport = network.transport(Address.node(name));
    return new Transport() {
      @Override
      public void open(Receiver receiver) {
        transport.open(receiver);
      }

      @Override
      public boolean send(Packet packet) {
        boolean taken = transport.send(packet);
        sent.countDown();
        return taken;
      }

      @Override
      public void close() {
        transport.close();
      }
    };
  }
}
