package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Job;
import java.nio.file.Files;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A task's exit races with the news that its container is empty, so one try proves little. */
@OnPresets
@Tag("slow")
class RepeatedKillTest {
  Story story;

  @Test
  void aScriptThatDiesTogetherWithItsChildIsNeverTakenForUnkillable() throws Exception {
    story.configure("NodeName=node1\nKillWait=1\nUnkillableStepTimeout=10\n");
    for (int round = 0; round < 50; round++) {
      Job job = story.submit("--wrap=: >up; sleep 600; :");
      story.awaitFile("up");
      story.scheduler().cancel(job.id()).join();
      assertThat(story.finish(job).state()).isEqualTo("CANCELLED");
      assertThat(story.scheduler().why(job.id()).join().evidence()).isEmpty();
      Files.delete(story.directory().resolve("up"));
    }
  }
}
