package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.muster.cli.Muster.Result;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SimTest {
  @TempDir Path directory;

  @Test
  void aRangeOfSeedsIsCountedQuietlyAsJson() throws Exception {
    Result result = Muster.run(directory, "sim", "--seed", "3", "--seeds", "20", "--json");

    assertThat(result.status()).isZero();
    assertThat(result.err()).isEmpty();
    JsonNode report = new ObjectMapper().readTree(result.out());
    assertThat(report.get("first_seed").asLong()).isEqualTo(3);
    assertThat(report.get("seeds").asLong()).isEqualTo(20);
    assertThat(report.get("faults").asLong())
        .isPositive()
        .isEqualTo(report.get("fault_kinds").valueStream().mapToLong(JsonNode::asLong).sum());
    assertThat(report.get("transitions").get("job RUNNING -> COMPLETING").asLong()).isPositive();
    assertThat(report.get("violations").toString()).isEqualTo("[]");
  }

  @Test
  void oneSeedOfAScenarioNamesWhatItMet() throws Exception {
    Result result = Muster.run(directory, "sim", "--scenario", "hung-epilog", "--seed", "7");

    assertThat(result.status()).isZero();
    assertThat(result.err()).isEmpty();
    assertThat(result.out())
        .containsSubsequence(
            "8  HOOK_HANGS", "job RUNNING -> COMPLETING", "hung-epilog, seed 7: 8 faults")
        .doesNotContain("not reached")
        .endsWith("0 violations\n");
  }

  /** The signal is sent once the threads that run the seeds exist. */
  @Test
  void anInterruptedRunReportsTheSeedsThatItFinished() throws Exception {
    String shell =
        "\"$@\" & until grep -qs ForkJoinPool /proc/$!/task/*/comm; do kill -0 $! || exit; sleep 0.05; done;"
            + " kill -INT $!; wait $!";

    Result result =
        Muster.runFromShell(
            directory,
            shell,
            "sim",
            "--scenario=hung-epilog",
            "--seed=5",
            "--seeds=1000000",
            "--json");

    long done = new ObjectMapper().readTree(result.out()).get("seeds").asLong();
    assertThat(done).isBetween(1L, 999_999L);
    assertThat(result.status()).isEqualTo(130);
    assertThat(result.err())
        .isEqualTo("muster: interrupted; --seed " + (5 + done) + " goes on from here\n");
  }

  @Test
  void oneRandomSeedNamesWhatItDidNotReach() throws Exception {
    Result result = Muster.run(directory, "sim", "--seed", "7");

    assertThat(result.out())
        .containsSubsequence("Transitions not reached", "node UNKNOWN -> RETIRED");
  }

  @ParameterizedTest
  @ValueSource(strings = {"--seeds=1", "--scenario=hung-epilog"})
  void anErrorThatIsLoggedFailsItsSeed(String option) throws Exception {
    String shell =
        "exec \"${@/#%s/%s}\"".formatted(Main.class.getName(), SimWithABug.class.getName());

    Result result = Muster.runFromShell(directory, shell, "sim", option, "--seed=7");

    assertThat(result.status()).isEqualTo(1);
    assertThat(result.out())
        .containsSubsequence("0 violations", "Seed 7 failed", "a loop failed", "a bug")
        .endsWith("1 violation\n");
    assertThat(result.err()).contains("seed 7 failed; replay it with: muster sim").hasLineCount(1);
  }

  @ParameterizedTest
  @CsvSource({
    "--scenario=hung, 'epilog-during-reboot, unkillable-step, early-completion'",
    "--seeds=0, --seeds must be at least 1",
  })
  void badInputIsRefusedInOneLine(String option, String message) throws Exception {
    Result result = Muster.run(directory, "sim", option);

    assertThat(result.status()).isEqualTo(2);
    assertThat(result.out()).isEmpty();
    assertThat(result.err()).contains(message).hasLineCount(1);
  }
}
