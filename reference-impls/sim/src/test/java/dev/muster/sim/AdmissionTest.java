package dev.muster.sim;

import static dev.muster.api.SchedulerException.Code.REFUSED;
import static dev.muster.api.SchedulerException.Code.UNSATISFIABLE;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Job;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class AdmissionTest extends ClusterStory {
  @Test
  void aHostAmendsOrRefusesJobs() {
    parts.admission(
        request ->
            switch (request.spec().user().orElseThrow()) {
              case "thrown" -> throw new IllegalArgumentException("no such tenant");
              case "failed" -> CompletableFuture.failedStage(new IOException("over quota"));
              case "greedy" ->
                  CompletableFuture.completedStage(request.spec().toBuilder().nodes(9).build());
              default ->
                  CompletableFuture.completedStage(
                      request.spec().toBuilder().timeLimit(ofSeconds(5)).build());
            });
    start("node1", 1);
    assertRefused(scheduler.submit(endless().user("thrown").build()), REFUSED)
        .withMessageContaining("no such tenant");
    assertRefused(scheduler.submit(endless().user("failed").build()), REFUSED)
        .withMessageContaining("over quota");
    assertRefused(scheduler.submit(endless().user("greedy").build()), UNSATISFIABLE);
    assertThat(end(submit(endless().user("welcome"))).state()).isEqualTo(JobState.TIMEOUT);
  }

  @Test
  void jobsEnterInTheOrderOfSubmissionAndASilentAdmissionTimesOut() {
    parts.admission(
        request -> {
          JobSpec spec = request.spec();
          CompletableFuture<JobSpec> verdict = new CompletableFuture<>();
          clock.schedule(ofSeconds(Long.parseLong(spec.name())), () -> verdict.complete(spec));
          return verdict;
        });
    start("node1", 1);
    List<CompletableFuture<Job>> submitted =
        Stream.of("10", "100", "1")
            .map(delay -> scheduler.submit(endless().name(delay).build()))
            .toList();
    assertIdle("node1");
    assertThat(now()).isZero();
    assertRefused(submitted.get(1), REFUSED);
    assertNow(ofSeconds(30));
    assertThat(await(submitted.get(0)).id()).isLessThan(await(submitted.get(2)).id());
    advance(ofSeconds(100));
    assertThat(await(scheduler.jobs(JobQuery.all())).items()).hasSize(2);
  }
}
