package dev.muster.slurm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.muster.api.JobArray;
import dev.muster.api.JobSpec;
import dev.muster.api.Redirect;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvFileSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Compares with what Slurm answered. The maps hold the rows that differ on purpose. */
class SbatchTablesTest {
  private static final Map<String, String> OWN_MINUTES =
      Map.of(
          " 10", "10", "10 ", "10", "1h", "60", "30min", "30", "10s", "1", "1d", "1440", "2days",
          "2880", "1-", "ERROR");

  private static final Map<String, String> OWN_MEBIBYTES =
      Map.ofEntries(
          Map.entry("4GiB", "4096"),
          Map.entry("4gib", "4096"),
          Map.entry("4Gi", "4096"),
          Map.entry("4 G", "4096"),
          Map.entry("1TiB", "1048576"),
          Map.entry("1P", "1073741824"),
          Map.entry("4096KiB", "4"),
          Map.entry("1B", "1"),
          Map.entry("1024B", "1"),
          Map.entry("1048576b", "1"),
          Map.entry("0.5G", "512"),
          Map.entry(".5G", "512"),
          Map.entry("2.0G", "2048"));

  private static final Map<String, String> OWN_ARRAYS =
      Map.of(
          "%2",
          "ERROR",
          "1-5%2x",
          "ERROR",
          "1-10%2:3",
          "ERROR",
          "1-3%2,7-9",
          "ERROR",
          "1-5%1.5",
          "ERROR",
          "0-10001:5000",
          "0,5000,10000 -");

  /** Parts of the scripts that Slurm refuses and this parser accepts, with the job's name. */
  private static final Map<String, String> ACCEPTED_HERE =
      Map.of(
          "-J \"\"", "",
          "-J crlf\r\n", "crlf",
          "-J a\necho hello\r\n", "a",
          "\uFEFF", "a",
          "-p nosuch", "job.sh", // A configuration refuses these two.
          "-n 1k", "job.sh");

  private static final List<String> REFUSED_HERE = List.of("#PBS", "#BSUB");

  @TempDir Path directory;

  @ParameterizedTest
  @CsvFileSource(
      resources = "/slurm-answers/time.tsv",
      delimiter = '\t',
      ignoreLeadingAndTrailingWhitespace = false)
  void timeLimitsRoundUpToSlurms(String row, String shown, String minutes) {
    String input = Objects.toString(row, "");
    assertThat(
            answer(
                "--time=" + input,
                spec -> spec.timeLimit().map(limit -> "" + minutes(limit)).orElse("UNLIMITED")))
        .as(shown)
        .isEqualTo(OWN_MINUTES.getOrDefault(input, minutes));
  }

  @ParameterizedTest
  @CsvFileSource(
      resources = "/slurm-answers/memory.tsv",
      delimiter = '\t',
      ignoreLeadingAndTrailingWhitespace = false)
  void sizesAreSlurms(String row, String perNode, String perCpu) {
    String input = Objects.toString(row, "");
    assertThat(answer("--mem=" + input, spec -> "" + spec.memoryPerNodeMb().getAsLong()))
        .isEqualTo(OWN_MEBIBYTES.getOrDefault(input, perNode));
    assertThat(answer("--mem-per-cpu=" + input, spec -> "" + spec.memoryPerCpuMb().getAsLong()))
        .isEqualTo(OWN_MEBIBYTES.getOrDefault(input, perCpu));
  }

  @ParameterizedTest
  @CsvFileSource(
      resources = "/slurm-answers/array.tsv",
      delimiter = '\t',
      ignoreLeadingAndTrailingWhitespace = false)
  void arraysAreSlurms(String row, String indexes, String throttle) throws IOException {
    String input = Objects.toString(row, "");
    SlurmConf conf =
        SlurmConf.read(Files.writeString(directory.resolve("slurm.conf"), "MaxArraySize=10001"));
    Function<JobArray, String> show =
        array ->
            array.indexes().mapToObj(String::valueOf).collect(Collectors.joining(","))
                + " "
                + (array.throttle().isEmpty() ? "-" : array.throttle().getAsInt());
    assertThat(
            answer(
                "--array=" + input,
                spec -> conf.admit(spec).array().map(show).orElse("NOT_ARRAY -")))
        .isEqualTo(
            OWN_ARRAYS.getOrDefault(
                input, indexes.equals("ERROR") ? "ERROR" : indexes + " " + throttle));
  }

  static Stream<JsonNode> headers() throws IOException {
    try (var in =
        SbatchTablesTest.class.getResourceAsStream("/slurm-answers/sbatch-header.jsonl")) {
      List<JsonNode> rows =
          new ObjectMapper().readerFor(JsonNode.class).<JsonNode>readValues(in).readAll();
      return rows.stream().skip(1);
    }
  }

  @ParameterizedTest
  @MethodSource("headers")
  void headersMeanWhatTheyDoToSlurm(JsonNode row) throws IOException {
    String script = row.get("script").asText();
    Files.writeString(directory.resolve("job.sh"), script);
    Optional<String> accepted = ACCEPTED_HERE.keySet().stream().filter(script::contains).findAny();
    if (accepted.isPresent()) {
      assertThat(read("job.sh").spec().name()).isEqualTo(ACCEPTED_HERE.get(accepted.get()));
    } else if (row.get("result").asText().equals("ERROR")
        || REFUSED_HERE.stream().anyMatch(script::contains)) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> read("job.sh"))
          .withMessageMatching("job\\.sh:[123]: .+");
    } else {
      assertMatches(read("job.sh"), row);
    }
  }

  private static void assertMatches(BatchJob job, JsonNode row) {
    JobSpec spec = job.spec();
    assertThat(spec.name()).isEqualTo(row.get("name").asText());
    // Slurm shows a range only if the script gave the nodes.
    String nodes = row.get("nodes").asText();
    assertThat(spec.minNodes().orElse(0) + "-" + spec.maxNodes().orElse(0))
        .isEqualTo(nodes.contains("-") ? nodes : "0-0");
    int fewestNodes = spec.minNodes().orElse(Math.max(1, spec.requiredNodes().size()));
    assertThat(spec.tasks().orElse(fewestNodes * spec.tasksPerNode().orElse(1)))
        .isEqualTo(row.get("tasks").asInt());
    assertThat(spec.cpusPerTask().orElse(1)).isEqualTo(row.get("cpus_per_task").asInt());
    assertThat(spec.memoryPerNodeMb().orElse(0)).isEqualTo(row.get("mem_mb").asLong());
    assertThat(spec.memoryPerCpuMb().orElse(0)).isEqualTo(row.get("mem_per_cpu_mb").asLong());
    assertThat(spec.timeLimit().map(SbatchTablesTest::shown).orElse("UNLIMITED"))
        .isEqualTo(row.get("time").asText());
    assertThat(job.partition().orElse("main")).isEqualTo(row.get("partition").asText());
    assertThat(spec.output())
        .isEqualTo(
            switch (row.get("output").asText("")) {
              case "" -> Redirect.inherit();
              case "/dev/null" -> Redirect.discard();
              default -> Redirect.file(row.get("output").asText());
            });
  }

  private static String shown(Duration limit) {
    String days = limit.toDays() == 0 ? "" : limit.toDays() + "-";
    return days + "%02d:%02d:00".formatted(limit.toHoursPart(), limit.toMinutesPart());
  }

  private static long minutes(Duration limit) {
    return limit.plusSeconds(59).toMinutes();
  }

  private String answer(String option, Function<JobSpec, String> show) {
    try {
      return show.apply(read(option, "--wrap=true").spec());
    } catch (IllegalArgumentException e) {
      return "ERROR";
    }
  }

  private BatchJob read(String... arguments) {
    return Sbatch.parse(List.of(arguments)).read(directory, Map.of());
  }
}
