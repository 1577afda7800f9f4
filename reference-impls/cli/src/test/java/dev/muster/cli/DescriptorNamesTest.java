package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.muster.cli.Story.Outcome;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A name such as {@code /dev/stderr} never gives a job a keeper's or the host's descriptor. */
@OnPresets
class DescriptorNamesTest {
  Story story;

  @ParameterizedTest
  @ValueSource(strings = {"-o/dev/stderr", "-e/dev/stdout", "-o/dev/fd/5", "-i/proc/self/fd/63"})
  void anotherDescriptorIsRefusedAtOnce(String option) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> story.submit(option, "--wrap=true"))
        .withMessageContaining("cannot open a descriptor of the command's");
  }

  @Test
  void aLinkToOneFailsTheJobAndNotItsNode() throws Exception {
    Files.createSymbolicLink(story.directory().resolve("log"), Path.of("/dev/stderr"));
    Outcome outcome = story.run("--open-mode=append", "-olog", "--wrap=touch ran");
    assertThat(outcome.reason()).contains("log: it names a descriptor").doesNotContain("requeue");
    assertThat(story.directory().resolve("ran")).doesNotExist();
  }

  @Test
  void theStreamsOwnNamesMeanWhatNoNameDoes() throws Exception {
    String shell = "exec \"$@\" -o /dev/stdout -e /dev/stderr --wrap 'echo out; echo err >&2'";
    if (story.preset() == Preset.EMBEDDED) {
      String twice = "echo first; echo in | \"$@\" -i /dev/stdin --wrap cat; " + shell;
      assertThat(Muster.runFromShell(story.directory(), twice, "run"))
          .isEqualTo(new Muster.Result(0, "first\nin\nout\n", "err\n"));
    } else {
      String[] submit = story.daemons().words("submit", "--wait");
      String id = Muster.runFromShell(story.directory(), shell, submit).out().strip();
      assertThat(story.read("slurm-" + id + ".out")).isEqualTo("out\nerr\n");
      String reading = "exec \"$@\" -i /dev/stdin --wrap cat";
      assertThat(Muster.runFromShell(story.directory(), reading, submit).err())
          .contains("cannot read this command's input");
    }
  }
}
