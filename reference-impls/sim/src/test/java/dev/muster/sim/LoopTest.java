package dev.muster.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.muster.api.NodeInfo;
import dev.muster.api.NodeSpec;
import dev.muster.api.Scheduler;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.Clock;
import dev.muster.api.spi.Transport;
import dev.muster.core.Controller;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** A controller built by hand, to get at code that runs on its loop. */
class LoopTest {
  private final VirtualClock clock = VirtualClock.seeded(0);
  private Runnable onLoop = () -> {};

  @Test
  void waitingForAFutureOnTheLoopThrows() {
    Clock meddling =
        new Clock() {
          @Override
          public Duration monotonic() {
            return clock.monotonic();
          }

          @Override
          public Instant wall() {
            onLoop.run();
            return clock.wall();
          }

          @Override
          public Alarm schedule(Duration delay, Runnable action) {
            return clock.schedule(delay, action);
          }
        };
    Daemon daemon = new Daemon(clock);
    Transport transport =
        new SimulatedNetwork(clock, new Recorder(clock, List.of()))
            .connect(Address.CONTROLLER, daemon);
    try (Controller controller =
        Controller.builder(meddling, transport).executors(daemon.executors()).start()) {
      Scheduler scheduler = controller.scheduler();
      List<Throwable> thrown = new ArrayList<>();
      CompletableFuture<Void> added = scheduler.addNode(NodeSpec.named("node1").build());
      onLoop =
          () -> {
            onLoop = () -> {};
            thrown.add(catchThrowable(() -> scheduler.node("node1").get(1, TimeUnit.SECONDS)));
            thrown.add(
                catchThrowable(
                    () ->
                        scheduler
                            .node("node1")
                            .thenApply(NodeInfo::name)
                            .get(1, TimeUnit.SECONDS)));
          };
      clock.advance(Duration.ZERO);
      assertThat(thrown).hasSize(2).hasOnlyElementsOfType(IllegalStateException.class);
      assertThat(added).isCompleted();
    }
  }
}
