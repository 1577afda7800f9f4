package dev.muster.examples;

import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.spi.Plugins;
import dev.muster.api.spi.Policy;
import dev.muster.sim.SimulatedCluster;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ShortestFirstTest {
  @Test
  void theShorterOfTwoWaitingJobsStartsFirst() {
    Policy policy = Plugins.load().create(Policy.class, "shortest", Map.of("backfill", "no"));
    assertThat(policy.backfills()).isFalse();
    try (SimulatedCluster cluster =
        SimulatedCluster.builder().nodes("n1", n -> n.cpus(1)).policy(policy).start()) {
      List<Job> jobs =
          Stream.of(10, 30, 20)
              .map(minutes -> JobSpec.allocation().timeLimit(ofMinutes(minutes)).build())
              .map(spec -> cluster.await(cluster.scheduler().submit(spec)))
              .toList();

      cluster.await(jobs.get(2).started());
      assertThat(cluster.await(cluster.scheduler().job(jobs.get(1).id())).state())
          .isEqualTo(JobState.PENDING);
    }
  }
}
