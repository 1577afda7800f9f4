package dev.muster.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.spi.Plugin;
import dev.muster.api.spi.PluginContext;
import dev.muster.api.spi.Policy;
import dev.muster.api.spi.QueuedJob;
import dev.muster.api.spi.Transport;
import dev.muster.local.InProcessNetwork;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.openjdk.jmh.runner.RunnerException;

/** Points the benchmarks at plugins, which are on the test's class path. */
@Tag("slow")
class OwnPluginsTest {
  private static final AtomicInteger ENDS = new AtomicInteger();

  public static final class Wire implements Plugin<Transport> {
    private final InProcessNetwork network = new InProcessNetwork();

    @Override
    public String name() {
      return "wire";
    }

    @Override
    public Class<Transport> type() {
      return Transport.class;
    }

    @Override
    public Transport create(PluginContext context) {
      ENDS.incrementAndGet();
      return network.transport(context.address().orElseThrow());
    }
  }

  public static final class Constant implements Plugin<Policy> {
    @Override
    public String name() {
      return "constant";
    }

    @Override
    public Class<Policy> type() {
      return Policy.class;
    }

    @Override
    public Set<String> settingKeys() {
      return Set.of("rank");
    }

    @Override
    public Policy create(PluginContext context) {
      double rank = Double.parseDouble(context.requiredSetting("rank"));
      return new Policy() {
        @Override
        public String name() {
          return "constant";
        }

        @Override
        public double rank(QueuedJob job) {
          return rank;
        }
      };
    }
  }

  @Test
  void aTransportIsChosenByName() throws RunnerException {
    assertThat(SmokeTest.run(SmokeTest.once().include("OverTransport").param("transport", "wire")))
        .hasSize(1);
    assertThat(ENDS).hasValue(1 + SmokeTest.AGENTS);
  }

  @Test
  void aPolicyIsChosenByNameAndNotMeasuredIfItFails() throws RunnerException {
    assertThat(
            SmokeTest.run(
                SmokeTest.once()
                    .include("WithPolicy")
                    .param("policy", "constant")
                    .param("settings", "rank=1")))
        .hasSize(1);
    assertThatThrownBy(
            () ->
                SmokeTest.run(
                    SmokeTest.once()
                        .include("WithPolicy")
                        .param("policy", "constant")
                        .param("settings", "rank=NaN")))
        .hasStackTraceContaining("gave NaN");
  }
}
