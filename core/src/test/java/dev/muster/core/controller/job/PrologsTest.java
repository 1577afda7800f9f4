package dev.muster.core.controller.job;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.ClusterConfig;
import dev.muster.api.JobSpec;
import dev.muster.api.PrologFlag;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PrologsTest {
  private static final int NODES = 4;

  @ParameterizedTest
  @CsvSource({
    // The flag; whether prologs run at allocation; those awaited by a batch job, by an allocation.
    "           , false,  ,  ",
    "ALLOC      , true , 1, 4",
    "CONTAIN    , true , 1, 4",
    "DEFER_BATCH, true , 4, 4",
    "NO_HOLD    , true , 1, 0",
    "SERIAL     , false,  ,  "
  })
  void theFlagsSayWhichPrologsAJobWaitsForUnlessItAsksForAll(
      @Nullable PrologFlag flag,
      boolean atAllocation,
      @Nullable Integer byBatchJob,
      @Nullable Integer byAllocation) {
    ClusterConfig.Builder config = ClusterConfig.builder();
    Set<PrologFlag> flags =
        (flag == null ? config : config.prologFlags(flag)).build().prologFlags();

    for (JobSpec job : List.of(JobSpec.command("true").build(), JobSpec.allocation().build())) {
      assertThat(Prologs.runAtAllocation(job, flags)).isEqualTo(atAllocation);
      if (atAllocation) {
        assertThat(Prologs.awaited(job, flags, NODES))
            .isEqualTo(job.isAllocation() ? byAllocation : byBatchJob);
      }
      JobSpec patient = job.toBuilder().waitAllNodes(true).build();
      assertThat(Prologs.runAtAllocation(patient, flags)).isTrue();
      assertThat(Prologs.awaited(patient, flags, NODES)).isEqualTo(NODES);
    }
  }
}
