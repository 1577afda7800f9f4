package dev.muster.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.JobState;
import dev.muster.api.NodePhase;
import dev.muster.api.StepState;
import dev.muster.api.Wait;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Keeps the manual true to the code. */
class DocsTest {
  private static final Path ROOT = Path.of(System.getProperty("muster.root"));
  private static final Pattern JAVA_BLOCK = Pattern.compile("```java\n(.*?)```", Pattern.DOTALL);

  @ParameterizedTest
  @ValueSource(strings = {"README.md", "docs/embedding.md"})
  void javaSamplesAreQuotedFromTheExamples(String page) throws IOException {
    StringBuilder sources = new StringBuilder();
    try (Stream<Path> files =
        Files.list(ROOT.resolve("examples/src/main/java/dev/muster/examples"))) {
      for (Path file : files.toList()) {
        sources.append(unindented(Files.readString(file)));
      }
    }
    List<String> samples =
        JAVA_BLOCK
            .matcher(Files.readString(ROOT.resolve(page)))
            .results()
            .map(block -> unindented(block.group(1)))
            .toList();

    assertThat(samples).isNotEmpty().allSatisfy(sample -> assertThat(sources).contains(sample));
  }

  /** When this fails, its message holds the diagram to paste. */
  @Test
  void theDiagramsAreGeneratedFromTheDeclaredTransitions() throws IOException {
    assertThat(Files.readString(ROOT.resolve("docs/lifecycles.md")))
        .contains(
            diagram(JobState.values(), JobState::successors),
            diagram(StepState.values(), StepState::successors),
            diagram(NodePhase.values(), NodePhase::successors));
  }

  @ParameterizedTest
  @EnumSource(Wait.Kind.class)
  void everyWaitIsListed(Wait.Kind kind) throws IOException {
    String page = Files.readString(ROOT.resolve("docs/lifecycles.md"));
    assertThat(page.substring(page.indexOf("## Waits"))).contains("`" + kind + "`");
  }

  private static <S> String diagram(S[] states, Function<S, Set<S>> successors) {
    return Arrays.stream(states)
        .filter(state -> !successors.apply(state).isEmpty())
        .map(
            state ->
                "  "
                    + state
                    + " --> "
                    + successors.apply(state).stream()
                        .map(String::valueOf)
                        .collect(Collectors.joining(" & ")))
        .collect(Collectors.joining("\n", "```mermaid\nflowchart LR\n", "\n```\n"));
  }

  private static String unindented(String code) {
    return code.lines().map(String::strip).collect(Collectors.joining("\n"));
  }
}
