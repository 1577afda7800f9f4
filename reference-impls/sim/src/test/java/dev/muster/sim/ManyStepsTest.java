package dev.muster.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Allocation;
import dev.muster.api.SchedulerException;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import org.junit.jupiter.api.Test;

class ManyStepsTest extends ClusterStory {
  @Test
  void thousandsOfStepsLeaveOnlyTheLastThousandAndABoundedHistory() {
    start("node[1-2]", 1);
    Allocation job = allocate(2);
    for (int i = 0; i < 5000; i++) {
      assertThat(run(job, StepSpec.command("true")).state()).isEqualTo(StepState.COMPLETED);
    }

    assertThat(info(job).steps())
        .hasSize(1000)
        .first()
        .extracting(StepInfo::id)
        .isEqualTo(StepId.of(job.id(), 4000));
    assertThat(why(job).history()).hasSize(64);
    assertRefused(scheduler.step(StepId.of(job.id(), 3999)), SchedulerException.Code.NOT_FOUND);
  }
}
