package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
@OnPresets(Preset.DAEMONS)
class EndingsOnDaemonsTest extends EndingsTest {
  @Test
  void anOpenModeHoldsForTheDefaultFileToo() throws Exception {
    String script =
        "echo attempt; [ $SLURM_RESTART_COUNT ] || { scontrol requeue $SLURM_JOB_ID; sleep 600; }";
    String id =
        story
            .daemons()
            .ok(
                "submit",
                "--wait",
                "-D",
                story.directory().toString(),
                "--open-mode=append",
                "--wrap",
                script);

    assertThat(Files.readAllLines(story.directory().resolve("slurm-" + id + ".out")))
        .filteredOn("attempt"::equals)
        .hasSize(2);
  }
}
