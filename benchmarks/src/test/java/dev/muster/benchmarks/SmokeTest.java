package dev.muster.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import dev.muster.core.shared.tree.Relay;
import java.lang.management.ManagementFactory;
import java.util.Collection;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

@Tag("slow")
class SmokeTest {
  static final int AGENTS = 3;

  static ChainedOptionsBuilder once() {
    return new OptionsBuilder()
        .param("nodes", "1000")
        .param("agents", "" + AGENTS)
        .param("jobs", "32")
        .forks(0)
        .warmupIterations(0)
        .measurementIterations(1)
        .measurementTime(TimeValue.milliseconds(1))
        .shouldFailOnError(true)
        .verbosity(VerboseMode.SILENT);
  }

  static Collection<RunResult> run(ChainedOptionsBuilder options) throws RunnerException {
    return new Runner(options.build()).run();
  }

  @Test
  void everyBenchmarkPassesItsOwnChecksAndHasARow() throws RunnerException {
    var results = run(once());

    assertThat(results).hasSize(22);
    assertThat(RatioTable.of(results).lines().filter(line -> line.contains("| 1,000 | 16 |")))
        .hasSize(8);
  }

  @Test
  void aRelayAllocatesNothingForAReportThatNeitherOpensNorCompletesItsSubtree() {
    var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    var benchmark = new RelayMerge();
    benchmark.setUp();
    long least = Long.MAX_VALUE;
    for (int round = 0; round < 5; round++) {
      Relay relay = benchmark.begin(new Sink());
      long before = threads.getCurrentThreadAllocatedBytes();
      benchmark.feed(relay, 0, RelayMerge.CHILDREN - 1);
      least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
    }
    assertThat(least).isZero();
  }
}
