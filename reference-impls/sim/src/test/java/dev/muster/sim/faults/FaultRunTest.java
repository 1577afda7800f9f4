package dev.muster.sim.faults;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Random runs. The system property {@code muster.seeds} picks others, as in 7 or 1-100000. */
class FaultRunTest {
  private static final String QUICK = "1-1000";

  @Test
  @Timeout(value = 1, unit = TimeUnit.DAYS)
  void noSeedBreaksAnInvariant() {
    String seeds = System.getProperty("muster.seeds", QUICK);
    String[] bounds = seeds.split("-", -1);
    long first = Long.parseLong(bounds[0]);
    long count = Long.parseLong(bounds[bounds.length - 1]) - first + 1;

    SimulationReport report = FaultSimulation.run(first, count, done -> {});

    if (!report.violations().isEmpty()) {
      throw new AssertionError(describe(report.violations()));
    }
    assertThat(report.seeds()).isEqualTo(count);
    if (seeds.equals(QUICK)) {
      assertThat(report.faults()).doesNotContainValue(0L);
      assertThat(report.unreached()).isEmpty();
    } else {
      System.out.println(report);
    }
  }

  @Test
  void aSeedFixesEverything() {
    for (long seed = 0; seed < 40; seed++) {
      assertThat(timeline(seed)).isEqualTo(timeline(seed));
    }
  }

  @Test
  void itStopsAtTheFifthSeedThatFails() {
    List<Long> progress = new ArrayList<>();

    SimulationReport report =
        FaultSimulation.run(11, 20, progress::add, () -> List.of("a loop failed"));

    assertThat(report.violations())
        .extracting(SimulationReport.Violation::seed)
        .containsExactly(11L, 12L, 13L, 14L, 15L);
    assertThat(report.violations().get(0).timeline()).contains("Seed 11", "NODE_ADDED");
    assertThat(progress).containsExactly(5L);
    assertThat(report).hasToString(FaultSimulation.run(11, 5, done -> {}).toString());
  }

  private static String timeline(long seed) {
    FaultRun run = new FaultRun(seed);
    return run.run() + "\n" + run.report();
  }

  private static String describe(List<SimulationReport.Violation> violations) {
    StringJoiner text = new StringJoiner("\n");
    violations.forEach(violation -> text.add(violation.toString()));
    text.add("Replay one with -Dtest=FaultRunTest -Dmuster.seeds=" + violations.get(0).seed());
    return text.add(violations.get(0).timeline()).toString();
  }
}
