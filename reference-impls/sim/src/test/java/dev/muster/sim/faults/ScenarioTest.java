package dev.muster.sim.faults;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ScenarioTest {
  private static final int SEEDS = 4;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "epilog-during-reboot",
        "unkillable-step",
        "early-completion",
        "stale-resume-timeout",
        "hung-epilog"
      })
  void cannotRecur(String name) {
    SimulationReport report = Scenario.named(name).run(0, SEEDS, done -> {});

    assertThat(report.violations())
        .withFailMessage(() -> report.violations() + "\n" + report.violations().get(0).timeline())
        .isEmpty();
    assertThat(report.seeds()).isEqualTo(SEEDS);
    assertThat(report.faults()).isNotEmpty();
    assertThat(report.transitions().get("job RUNNING -> COMPLETING")).isPositive();
  }

  @Test
  void theSeedFixesEverything() {
    Scenario scenario = Scenario.named("epilog-during-reboot");

    assertThat(scenario.run(5, 2, done -> {}).toString())
        .isEqualTo(scenario.run(5, 2, done -> {}).toString())
        .isNotEqualTo(scenario.run(7, 2, done -> {}).toString());
  }
}
