package dev.muster.sim;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeSpec;
import dev.muster.api.Scheduler;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.Clock;
import dev.muster.api.spi.MachineFault;
import dev.muster.api.spi.Policy;
import dev.muster.api.spi.QueuedJob;
import dev.muster.api.spi.Transport;
import dev.muster.core.Agent;
import dev.muster.core.Controller;
import dev.muster.sim.logging.LoggedErrors;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A clock, transport or policy that throws on the loop is no fault of Muster's. */
class BadSurroundingsTest {
  private final VirtualClock clock = VirtualClock.seeded(0);
  private Throwable thrown;
  private int refusals;

  static Stream<Throwable> throwables() {
    return Stream.of(
        new IllegalStateException(), new NoClassDefFoundError(), new Error(new IOException()));
  }

  /** The same plugin, all of whose methods throw while {@link #thrown} is set. */
  private <T> T failing(Class<T> type, T plugin) {
    return type.cast(
        Proxy.newProxyInstance(
            type.getClassLoader(),
            new Class<?>[] {type},
            (proxy, method, arguments) -> {
              if (thrown != null) {
                throw thrown;
              }
              return method.invoke(plugin, arguments);
            }));
  }

  /** A clock that throws from one of its methods while {@link #refusals} are left. */
  private Clock refusing(String name) {
    return (Clock)
        Proxy.newProxyInstance(
            Clock.class.getClassLoader(),
            new Class<?>[] {Clock.class},
            (proxy, method, arguments) -> {
              if (method.getName().equals(name) && refusals > 0) {
                refusals--;
                throw new OutOfMemoryError("planted");
              }
              return method.invoke(clock, arguments);
            });
  }

  private Controller.Builder controller(Clock time) {
    Daemon daemon = new Daemon(clock);
    SimulatedNetwork network = new SimulatedNetwork(clock, new Recorder(clock, List.of()));
    return Controller.builder(time, network.connect(Address.CONTROLLER, daemon))
        .executors(daemon.executors())
        .node(NodeSpec.named("node1").build());
  }

  @Test
  void aRestartThatThrowsStopsTheControllerAndFailsItsFutures() {
    Controller controller =
        controller(refusing("monotonic"))
            .transitionCheck(
                transition -> {
                  if (transition.job().isPresent()) {
                    refusals = Integer.MAX_VALUE; // No new loop can be made.
                    throw new IllegalStateException("a planted bug");
                  }
                })
            .start();

    var job = controller.scheduler().submit(JobSpec.allocation().build());
    clock.advance(ofSeconds(1));

    assertThat(job).isCompletedExceptionally();
    assertThat(controller.stopped()).isCompleted();
    assertThat(controller.fatalFault().orElseThrow().cause()).hasMessage("a planted bug");
    assertThat(LoggedErrors.take()).hasSize(1);
  }

  @ParameterizedTest
  @MethodSource("throwables")
  void theControllerGoesOnOnceTheyWorkAgain(Throwable failure) {
    Daemon daemon = new Daemon(clock);
    SimulatedNetwork network = new SimulatedNetwork(clock, new Recorder(clock, List.of()));
    List<MachineFault> faults = new ArrayList<>();
    Transport transport = failing(Transport.class, network.connect(Address.CONTROLLER, daemon));
    Policy policy =
        new Policy() {
          @Override
          public String name() {
            return "plain";
          }

          @Override
          public double rank(QueuedJob job) {
            return 0;
          }
        };
    Scheduler scheduler =
        Controller.builder(failing(Clock.class, clock), transport)
            .executors(daemon.executors())
            .node(NodeSpec.named("node1").build())
            .policy(failing(Policy.class, policy))
            .onFault(faults::add)
            .start()
            .scheduler();
    Agent.builder("node1", clock, network.connect(Address.node("node1"), daemon))
        .executors(daemon.executors())
        .start();
    clock.advance(ofSeconds(1));

    thrown = failure;
    var job = scheduler.submit(JobSpec.allocation().timeLimit(ofSeconds(60)).build());
    var statistics = scheduler.statistics();
    clock.advance(ofSeconds(10));
    thrown = null;
    clock.advance(ofMinutes(10));

    assertThat(statistics).isCompleted();
    var end = job.getNow(null).completion();
    clock.advance(ofSeconds(1));
    assertThat(end.getNow(null).state()).isEqualTo(JobState.TIMEOUT);
    assertThat(faults).isEmpty();
    assertThat(LoggedErrors.take()).isEmpty();
  }
}
