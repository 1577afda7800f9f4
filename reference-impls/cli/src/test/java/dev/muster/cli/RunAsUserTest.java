package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Under a root agent, a user's job runs as that user or not at all. */
@OnPresets
class RunAsUserTest {
  Story story;

  @BeforeEach
  void needRoot() {
    assumeTrue(
        System.getProperty("user.name").equals("root") || Boolean.parseBoolean(System.getenv("CI")),
        "this test needs root");
  }

  private JobInfo runAs(String user, String script) throws Exception {
    JobSpec job =
        JobSpec.command("sh", "-c", script).directory("/").user(user).runAsUser(true).build();
    return story.scheduler().submit(job).join().completion().get();
  }

  @Test
  void onlyASpoolsTrackerTakesAnotherUsersJob() throws Exception {
    JobInfo job = runAs("nobody", "test $(id -un) = nobody");

    if (story.preset() == Preset.DAEMONS) {
      assertThat(job.state()).as("%s", job.reason()).isEqualTo(JobState.COMPLETED);
    } else {
      assertThat(job.reason().orElseThrow()).contains("as the user nobody", "would run it as root");
    }
  }

  @Test
  void noTrackerRunsAUsersJobAsRoot() throws Exception {
    JobInfo job = runAs("root", "touch " + story.directory().resolve("ran"));

    assertThat(job.state()).isEqualTo(JobState.FAILED);
    assertThat(job.reason().orElseThrow())
        .contains(story.preset() == Preset.DAEMONS ? "root has uid 0" : "would run it as root");
    assertThat(story.directory()).isEmptyDirectory();
  }
}
