package dev.muster.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.muster.cli.Muster.Result;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ReplayCommandTest {
  private static final String RECORDS =
      """
      1 50 0 999 3 -1 -1 -1 100 -1 1 1 -1 -1 -1 -1 -1 -1
      2 60 0   5 4 -1 -1 -1  50 -1 1 1 -1 -1 -1 -1 -1 -1
      3 70 0  40 1 -1 -1 -1  80 -1 1 1 -1 -1 -1 -1 -1 -1
      4 80 0  -1 1 -1 -1 -1  80 -1 1 1 -1 -1 -1 -1 -1 -1
      """;

  @TempDir Path directory;

  @BeforeEach
  void writeTraces() throws IOException {
    Files.writeString(directory.resolve("<b>.swf"), "; MaxProcs: 4\n" + RECORDS);
    Files.writeString(directory.resolve("bare.swf"), RECORDS);
    Files.writeString(directory.resolve("cut.swf"), RECORDS + "5 90");
  }

  @Test
  void aPageComparesAllPoliciesAndJsonLeadsWithTheDefault() throws Exception {
    Result result = Muster.run(directory, "replay", "<b>.swf", "--json", "--html", "page.html");

    assertThat(result.status()).isZero();
    assertThat(result.err()).isEmpty();
    JsonNode report = new ObjectMapper().readTree(result.out());
    assertThat(report.toString())
        .startsWith("{\"policy\":\"easy\",\"jobs\":3,\"mean_wait\":30.0,\"max_wait\":90,")
        .contains("\"mean_bounded_slowdown\":3.83", "\"utilization\":0.857", "\"makespan\":105");
    assertThat(report.at("/skipped/no_run_time").asInt()).isEqualTo(1);
    assertThat(report.get("others").findValuesAsText("policy"))
        .containsExactly("fcfs", "responsive");
    assertThat(directory.resolve("page.html"))
        .content(UTF_8)
        .contains("<h1>Replay of &lt;b&gt;.swf</h1>", "fcfs", "responsive");
  }

  @Test
  void aGzippedPipeWithNoHeaderGivesATable() throws Exception {
    Result result =
        Muster.runFromShell(
            directory,
            "gzip <bare.swf | \"$@\"",
            "replay",
            "/dev/stdin",
            "--processors=4",
            "--policy=FCFS,easy");

    assertThat(result.err()).isEmpty();
    assertThat(result.out())
        .startsWith("3 jobs on 4 processors; 1 record skipped (no run time: 1)\n")
        .containsSubsequence("fcfs", "145 s\n", "easy", "3.83", "30 s", "90 s", "85.71%", "105 s");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "cut.swf | --json | cut.swf: line 5: a record has 18 fields",
        "bare.swf | --json | (see --processors)",
        "gone.swf | --json | gone.swf: ",
        "<b>.swf | --policy=best | only easy, fcfs, responsive",
        "<b>.swf | --html=no/page.html | a directory that exists",
        "<b>.swf | --html=./<b>.swf | would overwrite the trace"
      })
  void badInputIsRefusedInOneLine(String trace, String option, String message) throws Exception {
    Result result = Muster.run(directory, "replay", trace, option);

    assertThat(result.status()).isEqualTo(2);
    assertThat(result.out()).isEmpty();
    assertThat(result.err()).contains(message).hasLineCount(1);
  }
}
