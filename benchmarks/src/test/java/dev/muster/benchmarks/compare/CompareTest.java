package dev.muster.benchmarks.compare;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Runs each row once, briefly. The rows check for themselves that their work was done. */
@Tag("slow")
class CompareTest {
  /** The checkout's own launcher would start a build within this one. */
  @BeforeAll
  static void useTheCommandOnTheClassPath(@TempDir Path directory) throws IOException {
    Path command = directory.resolve("muster");
    Files.writeString(
        command,
        "#!/bin/bash\nexec '%s/bin/java' -XX:TieredStopAtLevel=1 -cp '%s' dev.muster.cli.Main \"$@\"\n"
            .formatted(System.getProperty("java.home"), System.getProperty("java.class.path")));
    assertThat(command.toFile().setExecutable(true)).isTrue();
    System.setProperty("muster.command", command.toString());
  }

  @Test
  void theChartInTheDocsIsThatOfTheirTable() throws IOException {
    Path docs = Path.of(System.getProperty("muster.root"), "docs");

    assertThat(docs.resolve("performance.svg"))
        .hasContent(Chart.of(Files.readAllLines(docs.resolve("performance.md"))));
  }

  @ParameterizedTest
  @CsvSource({
    "daemons, Submission to first instruction",
    "processes, posix_spawn",
    "functions, Quartz",
    "placement, Fenzo",
    "durable, SQLite",
    "trees, whole tree",
    "scale, Cost per job",
    "restart, Until it answers",
    "steps, Heap at the end"
  })
  void eachRowRuns(String row, String expected) throws Exception {
    List<String> table = new ArrayList<>();
    Compare.run(List.of(row), true, table::add);
    assertThat(table).anyMatch(line -> line.contains(expected) && !line.contains("skipped"));
    assertThat(table).noneMatch(line -> line.contains("NaN") || line.contains("Infinity"));
  }
}
