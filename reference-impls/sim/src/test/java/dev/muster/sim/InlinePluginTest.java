package dev.muster.sim;

import static dev.muster.sim.CountedCluster.taking;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.sim.logging.LoggedErrors;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A plugin that says that it never blocks is called on the loop, for as long as that is true. */
class InlinePluginTest {
  private static final String NAME = CountedCluster.Tracker.class.getName();
  private final CountedCluster cluster = new CountedCluster();

  @ParameterizedTest
  @CsvSource({"false, 2", "true, 0"})
  void onlyAPluginThatMayBlockGetsAThread(boolean neverBlocks, int tasks) {
    cluster.neverBlocks = neverBlocks;
    cluster.start(1);

    cluster.run(taking(0));

    assertThat(cluster.calls).containsExactly("start", "destroy");
    assertThat(cluster.pluginTasks).isEqualTo(tasks);
  }

  @ParameterizedTest(name = "{0} slow calls")
  @CsvSource({"1, false", "6, true"})
  void oneWhoseCallsKeepTakingLongIsNamed(int slowCalls, boolean named) {
    cluster.neverBlocks = true;
    cluster.start(1);
    cluster.duringStart = () -> cluster.skew = cluster.skew.plus(Duration.ofMillis(100));

    List<String> warnings =
        LoggedErrors.warningsOf(
            () -> {
              for (int job = 0; job < slowCalls; job++) {
                cluster.run(taking(0));
              }
            });

    assertThat(warnings).hasSize(named ? 1 : 0).allMatch(warning -> warning.contains(NAME));
    assertThat(cluster.pluginTasks > 0).isEqualTo(named);
  }

  @Test
  void oneThatHoldsUpTheLoopIsNamedMeanwhile() {
    cluster.neverBlocks = true;
    cluster.start(1);
    List<Runnable> alarms = cluster.alarmsOfOneSecond;
    // The clock's thread rings twice while the call is under way.
    cluster.duringStart =
        () -> {
          alarms.get(alarms.size() - 1).run();
          alarms.get(alarms.size() - 1).run();
        };

    List<String> warnings = LoggedErrors.warningsOf(() -> cluster.run(taking(0)));

    assertThat(warnings)
        .singleElement()
        .asString()
        .contains(NAME, "never blocks", "Tracker.start(");
    assertThat(cluster.pluginTasks).as("its container was destroyed on a thread").isEqualTo(1);
  }
}
