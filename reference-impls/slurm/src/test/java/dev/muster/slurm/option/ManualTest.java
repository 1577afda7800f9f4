package dev.muster.slurm.option;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.slurm.option.Option.Argument;
import dev.muster.slurm.option.Option.Support;
import dev.muster.slurm.task.FilePattern;
import dev.muster.slurm.text.Units;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Holds the code's tables against Slurm's newest manual, and Muster's docs against those tables.
 */
class ManualTest {
  private static final Map<String, Set<Support>> HEADINGS =
      Map.of(
          "### Options that work", Set.of(Support.WORKS),
          "### Options that are ignored", Set.of(Support.IGNORED, Support.MOOT),
          "### Options that are refused", Set.of(Support.REFUSED));

  @ParameterizedTest
  @EnumSource
  void everyOptionOfTheManualIsKnownByItsLetterAndTakesAValueAsItDoesThere(Command command)
      throws IOException {
    List<String> options = manual(command, "option");
    assertThat(options).hasSizeGreaterThan(80);
    for (String syntax : options) {
      List<String> spellings = List.of(syntax.replaceFirst("[=?]$", "").split(" ", -1));
      Option<?> option = Options.of(command).get(spellings.get(0));
      assertThat(option).as(syntax).isNotNull();
      assertThat(option.spellings()).containsAll(spellings);
      assertThat(option.argument())
          .as(syntax)
          .isIn(
              syntax.endsWith("=")
                  ? Set.of(Argument.REQUIRED)
                  : syntax.endsWith("?")
                      ? Set.of(Argument.OPTIONAL)
                      : Set.of(Argument.NONE, Argument.OPTIONAL));
    }
  }

  @ParameterizedTest
  @EnumSource
  void everyInputVariableOfTheManualStandsForItsOptionOrIsListedInTheDocs(Command command)
      throws IOException {
    List<String> variables = manual(command, "variable");
    assertThat(variables).hasSizeGreaterThan(50);
    Map<String, Option<?>> read = InputVariables.of(command).options();
    for (String row : variables) {
      String[] names = row.split(" ", -1);
      assertThat(read.containsKey(names[0]))
          .as(row)
          .isNotEqualTo(variablesWithNoOption().contains(names[0]));
      if (names.length > 1 && read.containsKey(names[0])) {
        assertThat(read.get(names[0]).spellings()).as(row).contains(names[1]);
      }
    }
  }

  @Test
  void theDocsListNoVariableThatTheManualLacks() throws IOException {
    Set<String> all = new TreeSet<>();
    for (Command command : Command.values()) {
      manual(command, "variable").forEach(row -> all.add(row.split(" ", -1)[0]));
    }
    assertThat(all).containsAll(variablesWithNoOption());
  }

  @Test
  void theManualTheCodeAndTheDocsHaveTheSameFieldsInFileNames() throws IOException {
    List<String> fields = FilePattern.LETTERS.chars().mapToObj(c -> "%" + (char) c).toList();
    assertThat(manual(Command.SBATCH, "pattern")).hasSameElementsAs(fields);
    assertThat(manual(Command.SRUN, "pattern")).isNotEmpty().isSubsetOf(fields);
    assertThat(find("%[A-Za-z]", rows("### File names"))).hasSameElementsAs(fields);
  }

  @ParameterizedTest
  @EnumSource
  void theDocsListEachOptionUnderWhatTheCodeDoesWithIt(Command command) throws IOException {
    String name = "`" + Units.plain(command.name()) + "`";
    for (Map.Entry<String, Set<Support>> heading : HEADINGS.entrySet()) {
      Stream<String> rows =
          rows(heading.getKey())
              .filter(
                  row -> row.startsWith("| All three") || row.split("\\|", -1)[1].contains(name));
      assertThat(find("--[a-z0-9-]+", rows))
          .as(heading.getKey())
          .hasSameElementsAs(
              Options.of(command).values().stream()
                  .filter(option -> heading.getValue().contains(option.support(command)))
                  .map(Option::toString)
                  .toList());
    }
  }

  @Test
  void theDocsListTheOptionsOfPlugins() throws IOException {
    assertThat(find("--[a-z-]+", rows("### Options of plugins")))
        .hasSameElementsAs(Options.OF_PLUGINS);
  }

  private static List<String> variablesWithNoOption() throws IOException {
    return find(
        "(?<=`)[A-Z]+_[A-Z_]+(?=`)",
        rows("### Input variables").map(row -> row.split("\\|", -1)[1]));
  }

  private static List<String> manual(Command command, String kind) throws IOException {
    String start = Units.plain(command.name()) + "\t" + kind + "\t";
    try (InputStream in = ManualTest.class.getResourceAsStream("/slurm-manual/names.tsv")) {
      return new String(in.readAllBytes(), UTF_8)
          .lines()
          .filter(line -> line.startsWith(start))
          .map(line -> line.substring(start.length()))
          .toList();
    }
  }

  /** The rows of the first table under a heading of the docs. */
  private static Stream<String> rows(String heading) throws IOException {
    return Files.readAllLines(
            Path.of(System.getProperty("muster.root"), "docs/coming-from-slurm.md"))
        .stream()
        .dropWhile(line -> !line.equals(heading))
        .dropWhile(line -> !line.startsWith("|---"))
        .skip(1)
        .takeWhile(line -> line.startsWith("|"));
  }

  private static List<String> find(String regex, Stream<String> rows) {
    return rows.flatMap(row -> Pattern.compile(regex).matcher(row).results())
        .map(found -> found.group())
        .toList();
  }
}
