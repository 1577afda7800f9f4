package dev.muster.benchmarks.compare;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Runs each row once, briefly. The rows check for themselves that their work was done. */
class CompareTest {
  @ParameterizedTest
  @CsvSource({
    "daemons, Submission to first instruction",
    "processes, posix_spawn",
    "functions, Quartz",
    "placement, Fenzo",
    "durable, SQLite",
    "scale, Cost per job"
  })
  void eachRowRuns(String row, String expected) throws Exception {
    List<String> table = new ArrayList<>();
    Compare.run(List.of(row), true, table::add);
    assertThat(table).anyMatch(line -> line.contains(expected) && !line.contains("skipped"));
    assertThat(table).noneMatch(line -> line.contains("NaN") || line.contains("Infinity"));
  }
}
