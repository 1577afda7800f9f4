package dev.muster.slurm.conf;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.slurm.conf.Keys.Treatment;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Holds the code's tables of keys against Slurm's manual, and against the lists in the docs. */
class KeyTablesTest {
  private static final Path ROOT = Path.of(System.getProperty("muster.root"));
  private static final Pattern NAME = Pattern.compile("`(\\w+)(?:=([\\w, ]+))?`");
  private static final Map<String, Keys<?>> TABLES =
      Map.of(
          "slurm.conf", ClusterKeys.KEYS,
          "NodeName", NodeLines.KEYS,
          "DownNodes", NodeLines.DOWN_KEYS,
          "NodeSet", NodeSets.KEYS,
          "PartitionName", Partitions.KEYS,
          "gres.conf", GresLines.KEYS,
          "cgroup.conf", CgroupLines.KEYS,
          "helpers.conf", HelperLines.KEYS);

  private record Row(String table, String key, List<String> values) {}

  @TempDir Path directory;

  @Test
  void everyKeyOfTheManualIsInATable() throws IOException {
    assertThat(manual())
        .hasSizeGreaterThan(300)
        .filteredOn(
            row ->
                TABLES.get(row.table()).treatments().keySet().stream()
                    .noneMatch(name -> name.split("=", -1)[0].equalsIgnoreCase(row.key())))
        .isEmpty();
  }

  @Test
  void everyValueOfTheManualIsTakenOrIsRefusedWithItsReason() throws IOException {
    List<String> misunderstood = new ArrayList<>();
    for (Row row : manual()) {
      for (String value : row.values()) {
        boolean takesNumber = value.matches("bf_max_job_test|max_array_tasks|max_script_size");
        faultsOf(row.table(), row.key() + "=" + value + (takesNumber ? "=1" : "")).stream()
            .filter(fault -> !fault.matches(".*\" is refused: .+; .+"))
            .forEach(misunderstood::add);
      }
    }
    assertThat(misunderstood).isEmpty();
  }

  @Test
  void theDocsListWhatTheTablesHoldAndNothingElse() throws IOException {
    Map<String, Treatment> inCode = new TreeMap<>();
    TABLES.forEach(
        (table, keys) ->
            keys.treatments().forEach((name, how) -> inCode.put(table + " " + name, how)));
    assertThat(documented()).containsExactlyInAnyOrderEntriesOf(inCode);
  }

  /** The page has a section for each table, with two lists and then the refused keys' rows. */
  private static Map<String, Treatment> documented() throws IOException {
    Map<String, Treatment> documented = new TreeMap<>();
    String page = Files.readString(ROOT.resolve("docs/slurm-keys.md"));
    for (String section : Stream.of(page.split("\n## ", -1)).skip(1).toList()) {
      String table = section.lines().findFirst().orElseThrow();
      for (String paragraph : section.split("\n\n", -1)) {
        Treatment how =
            paragraph.startsWith("**Work")
                ? Treatment.WORKS
                : paragraph.startsWith("**Ignored") ? Treatment.IGNORED : Treatment.REFUSED;
        String names =
            how != Treatment.REFUSED
                ? paragraph
                : paragraph.replaceAll("(?m)^\\|([^|]*)\\|.*$|^.*$", "$1");
        for (Matcher name = NAME.matcher(names.replace('\n', ' ')); name.find(); ) {
          String key = table + " " + name.group(1);
          Stream<String> all =
              name.group(2) == null
                  ? Stream.of(key)
                  : Stream.of(name.group(2).split(", ?", -1)).map(flag -> key + "=" + flag);
          all.forEach(each -> assertThat(documented.put(each, how)).as(each).isNull());
        }
      }
    }
    return documented;
  }

  private List<String> faultsOf(String table, String pair) throws IOException {
    Path site = Files.createTempDirectory(directory, "site");
    Files.writeString(site.resolve("helpers.conf"), "");
    String main =
        switch (table) {
          case "slurm.conf" -> pair;
          case "gres.conf" -> "";
          default -> table + "=x " + pair;
        };
    if (table.equals("gres.conf")) {
      Files.writeString(site.resolve(table), "Name=gpu " + pair);
    }
    return Settings.read(Files.writeString(site.resolve("slurm.conf"), main)).faults();
  }

  private static List<Row> manual() throws IOException {
    Path file = ROOT.resolve("reference-impls/slurm/src/test/resources/slurm-manual/keys.tsv");
    return Files.readAllLines(file).stream()
        .filter(line -> !line.startsWith("#"))
        .map(line -> line.split("\t", -1))
        .map(
            cells ->
                new Row(
                    cells[0],
                    cells[1],
                    cells.length < 3 ? List.of() : List.of(cells[2].split(",", -1))))
        .toList();
  }
}
