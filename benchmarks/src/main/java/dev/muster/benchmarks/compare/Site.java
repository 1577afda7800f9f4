package dev.muster.benchmarks.compare;

import static com.google.common.base.Preconditions.checkState;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** A cluster of real daemons on this machine, driven through its own commands. */
abstract class Site {
  private static final Duration PATIENCE = Duration.ofMinutes(10);

  final Path directory;

  private final Map<String, String> environment;

  Site(Path directory, Map<String, String> environment) {
    this.environment = environment;
    this.directory = directory;
  }

  /**
   * Runs a batch script with these options on the first few nodes, and returns when it has ended.
   */
  abstract void batch(int nodes, String script, String... options) throws Exception;

  /** The time in nanoseconds since 1970 at which a job's first instruction ran. */
  abstract long firstInstruction() throws Exception;

  double arrayTasksPerSecond(int count) throws Exception {
    Path done = freshFile();
    double rate =
        Race.perSecond(
            count,
            () -> batch(4, "true; echo $SLURM_ARRAY_TASK_ID >>" + done, "--array=1-" + count));
    List<String> ran = Files.readAllLines(done);
    checkState(
        ran.size() == count && Set.copyOf(ran).size() == count,
        "%s of %s tasks ran",
        ran.size(),
        count);
    return rate;
  }

  double stepsPerSecond(int nodes, int count) throws Exception {
    Path times = freshFile();
    String now = "date +%s%N >>" + times;
    batch(
        nodes,
        now + "; for i in $(seq " + count + "); do srun true || exit; done; " + now,
        "--nodes=" + nodes);
    List<String> lines = Files.readAllLines(times);
    checkState(lines.size() == 2, "a step failed");
    return count * 1e9 / (Long.parseLong(lines.get(1)) - Long.parseLong(lines.get(0)));
  }

  double medianMillisToStart(int count) throws Exception {
    double[] millis = new double[count];
    for (int i = 0; i < count; i++) {
      Instant asked = Instant.now();
      millis[i] =
          Duration.between(asked, Instant.EPOCH.plusNanos(firstInstruction())).toNanos() / 1e6;
    }
    Arrays.sort(millis);
    return millis[count / 2];
  }

  final Path freshFile() throws IOException {
    return Files.createTempFile(directory, "result", "");
  }

  /** Gives a command's output, and fails unless it succeeds. */
  final String command(List<String> words) throws IOException, InterruptedException {
    Path output = freshFile();
    ProcessBuilder builder = new ProcessBuilder(words).directory(directory.toFile());
    builder.environment().putAll(environment);
    Process process = builder.redirectErrorStream(true).redirectOutput(output.toFile()).start();
    boolean ended = process.waitFor(PATIENCE.toSeconds(), TimeUnit.SECONDS);
    process.destroyForcibly();
    String text = Files.readString(output).strip();
    Files.delete(output);
    checkState(ended && process.exitValue() == 0, "%s failed: %s", words, text);
    return text;
  }

  static List<String> words(List<String> first, String... rest) {
    return Stream.concat(first.stream(), Stream.of(rest)).toList();
  }
}
