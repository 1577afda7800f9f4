package dev.muster.sim.scenarios;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import org.junit.jupiter.api.Test;

class IncidentTest {
  @Test
  void aBrokenRuleGivesItsVariantAndTheTimeline() {
    Variant variant =
        new Variant(
            "a failing program",
            stage -> {
              stage.start(1, 1);
              JobInfo done = stage.end(stage.submit(JobSpec.command("false")));
              stage.mustEqual(done.state(), JobState.COMPLETED, "the job must complete");
            });

    Incident.Performance performance = Incident.perform(variant, 0);

    assertThat(performance.failure())
        .contains("a failing program: the job must complete: expected COMPLETED, but found FAILED");
    assertThat(performance.timeline().get()).contains("node1 TASK_EXITED");
  }
}
