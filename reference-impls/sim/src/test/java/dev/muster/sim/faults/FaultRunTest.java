package dev.muster.sim.faults;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.NavigableMap;
import java.util.StringJoiner;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Random runs. The system property {@code muster.seeds} picks others, as in 7 or 0-99999. */
class FaultRunTest {
  private static final String QUICK = "0-999";
  private static final int MOST_LISTED = 50;

  @Test
  @Timeout(value = 1, unit = TimeUnit.DAYS)
  void noSeedBreaksAnInvariant() {
    String seeds = System.getProperty("muster.seeds", QUICK);
    String[] bounds = seeds.split("-", -1);
    Tally total = new Tally();
    NavigableMap<Long, String> failures = new ConcurrentSkipListMap<>();
    LongStream.rangeClosed(Long.parseLong(bounds[0]), Long.parseLong(bounds[bounds.length - 1]))
        .parallel()
        .forEach(
            seed -> {
              FaultRun run = new FaultRun(seed);
              violations(run).stream().findFirst().ifPresent(first -> failures.put(seed, first));
              synchronized (total) {
                total.add(run.tally());
              }
            });

    if (!failures.isEmpty()) {
      throw new AssertionError(describe(failures));
    }
    if (seeds.equals(QUICK)) {
      assertThat(total.faults()).containsOnlyKeys(Fault.values());
    } else {
      System.out.println(total);
    }
  }

  @Test
  void aSeedFixesEverything() {
    for (long seed = 0; seed < 40; seed++) {
      assertThat(report(seed)).isEqualTo(report(seed));
    }
  }

  private static List<String> violations(FaultRun run) {
    List<String> found = run.run();
    return Stream.concat(LoggedErrors.take().stream(), found.stream()).toList();
  }

  private static String report(long seed) {
    FaultRun run = new FaultRun(seed);
    return violations(run) + "\n" + run.report();
  }

  private static String describe(NavigableMap<Long, String> failures) {
    StringJoiner text = new StringJoiner("\n").add(failures.size() + " seeds failed:");
    failures.entrySet().stream()
        .limit(MOST_LISTED)
        .forEach(failure -> text.add("seed " + failure.getKey() + ": " + failure.getValue()));
    text.add("Replay one with -Dtest=FaultRunTest -Dmuster.seeds=" + failures.firstKey());
    return text.add(report(failures.firstKey())).toString();
  }
}
