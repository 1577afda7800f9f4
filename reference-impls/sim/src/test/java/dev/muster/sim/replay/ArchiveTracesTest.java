package dev.muster.sim.replay;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Two logs of the Parallel Workloads Archive, which are not shipped with Muster. */
@Tag("slow")
class ArchiveTracesTest {
  @ParameterizedTest
  @CsvSource({
    "KTH-SP2-1996-2.1-cln.swf.gz, 28467, 9, 6818.32, 92.73",
    "CTC-SP2-1996-3.1-cln.swf.gz, 77199, 23, 3651.57, 48.84"
  })
  void fcfsAndEasyGiveTheKnownFiguresAndResponsiveBeatsThem(
      String name, int jobs, long skipped, double fcfsSlowdown, double easySlowdown)
      throws IOException {
    Path file = Path.of(System.getProperty("muster.root"), "..", "shared", "traces", name);
    assumeTrue(
        Files.exists(file) || Boolean.parseBoolean(System.getenv("CI")),
        "the trace is not at " + file);
    Trace trace = Trace.read(file);

    List<Replay> replays =
        Stream.of("fcfs", "easy", "responsive")
            .parallel()
            .map(policy -> Replay.run(trace, policy))
            .toList();

    Replay easy = replays.get(1);
    assertThat(easy.jobs()).hasSize(jobs);
    assertThat(trace.skipped().values().stream().mapToLong(n -> n).sum()).isEqualTo(skipped);
    assertThat(replays.get(0).meanBoundedSlowdown()).isCloseTo(fcfsSlowdown, withinPercentage(2));
    assertThat(easy.meanBoundedSlowdown()).isCloseTo(easySlowdown, withinPercentage(2));
    Replay responsive = replays.get(2);
    assertThat(responsive.meanBoundedSlowdown()).isLessThan(0.55 * easy.meanBoundedSlowdown());
    assertThat(responsive.maxWait()).isLessThan(easy.maxWait().multipliedBy(3).dividedBy(2));
  }
}
