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
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Keeps the manual true to the code. */
class DocsTest {
  private static final Path ROOT = Path.of(System.getProperty("muster.root"));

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
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "UNRECOGNIZED")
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
}
