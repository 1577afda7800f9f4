package dev.muster.sim;

import static dev.muster.api.JobState.COMPLETED;
import static dev.muster.api.JobState.PENDING;
import static dev.muster.api.JobState.RUNNING;
import static dev.muster.sim.SimulatedTask.task;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Allocation;
import dev.muster.api.ExitStatus;
import dev.muster.api.HostList;
import dev.muster.api.Job;
import dev.muster.api.JobArray;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeHold;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.Wait;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.JobContext;
import dev.muster.spi.proctrack.StartException;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** No one job can drain a cluster, and a node that is broken is still taken out. */
class HarmfulJobTest extends ClusterStory {
  private static final String NODES = "node[1-8]";
  private static final SimulatedTask SHORT_OF_FILES =
      task().failingToStart(StartException.nodeFault("pipe: Too many open files"));

  enum Failure {
    PROLOG,
    TASK_SETUP,
    TRACKER
  }

  private void startWith(Failure failure, Predicate<JobContext> fails) {
    parts.hook(
        HookPoint.PROLOG,
        request ->
            failure == Failure.PROLOG && fails.test(request.job().orElseThrow())
                ? CompletableFuture.failedStage(new IOException("broken"))
                : CompletableFuture.completedStage(true));
    parts.taskSetup(
        task -> {
          if (failure == Failure.TASK_SETUP && fails.test(task.step().job())) {
            throw new IOException("broken");
          }
        });
    parts.program(
        "job",
        (step, rank) ->
            failure == Failure.TRACKER && fails.test(step.job())
                ? task().failingToStart(StartException.nodeFault("broken"))
                : task());
    start(NODES, 1);
  }

  private List<String> drained() {
    return HostList.parse(NODES).stream().filter(name -> !holds(name).isEmpty()).toList();
  }

  @ParameterizedTest
  @EnumSource
  void aJobThatFailsEverywhereLeavesOneNodeDrained(Failure failure) {
    startWith(failure, job -> true);
    Job job = submit(JobSpec.command("job"));
    assertThat(end(job).reason().orElseThrow()).contains("broken", "after 5 requeues");
    assertThat(drained()).hasSize(4);
    advance(ofMinutes(1));
    assertThat(drained()).containsExactly("node1");
    assertThat(node("node1").holds())
        .extracting(NodeHold::author)
        .containsExactly("job " + job.id());
  }

  @ParameterizedTest
  @EnumSource
  void anArrayThatFailsEverywhereNeverTakesMoreThanHalfOfTheNodes(Failure failure) {
    startWith(failure, job -> job.id().array().isPresent());
    Job array = submit(JobSpec.command("job").array(JobArray.parse("1-100")));
    Job other = submit(JobSpec.command("job").nodes(4));
    while (!state(array).isEnded()) {
      advance(ofSeconds(1));
      assertThat(drained()).hasSizeBetween(1, 4);
    }
    assertThat(end(other).state()).isEqualTo(COMPLETED);
    advance(ofMinutes(1));
    assertThat(drained()).hasSize(1);
  }

  @ParameterizedTest
  @EnumSource
  void aWideJobThatFailsEverywhereLeavesOneNodeDrained(Failure failure) {
    startWith(failure, job -> true);
    Allocation job = allocate(8);
    launch(job, StepSpec.command("job").tasks(8));
    end(job);
    assertThat(drained()).hasSize(4);
    advance(ofMinutes(1));
    assertThat(drained()).hasSize(1);
  }

  @ParameterizedTest
  @EnumSource
  void nodesThatAreBrokenAreAllTakenOutAndNoJobIsLost(Failure failure) {
    List<String> broken = List.of("node1", "node2", "node3");
    startWith(failure, job -> broken.contains(job.node().name()));
    for (int jobs = 1; jobs <= broken.size(); jobs++) {
      assertThat(end(submit(JobSpec.command("job"))).state()).isEqualTo(COMPLETED);
      advance(ofMinutes(2));
      assertThat(drained()).isEqualTo(broken.subList(0, jobs));
    }
  }

  private void assertHeld(Job job, String reason) {
    assertThat(state(job)).isEqualTo(PENDING);
    assertThat(await(scheduler.why(job.id())).toString())
        .contains(reason, "once an administrator releases it");
  }

  private void failEpilogsOf(Predicate<JobContext> fails) {
    parts.program("job", task().sleep(ofSeconds(10)));
    parts.hook(
        HookPoint.EPILOG,
        request ->
            fails.test(request.job().orElseThrow())
                ? CompletableFuture.failedStage(new IOException("broken"))
                : CompletableFuture.completedStage(true));
  }

  @ParameterizedTest
  @CsvSource({"node[1-8], node[1-3]", "node[1-4], node[1-2]"})
  void anArrayWhoseEpilogsFailIsHeldUntilItIsReleased(String nodes, String lost) {
    parts.store(new MemoryStore());
    AtomicBoolean broken = new AtomicBoolean(true);
    failEpilogsOf(job -> broken.get());
    start(nodes, 1);
    Job array = submit(JobSpec.command("job").array(JobArray.parse("1-20%1")));
    advance(ofMinutes(10));
    restartControllerAfter(ofSeconds(1));
    advance(ofMinutes(10));
    assertThat(HostList.parse(nodes).stream().filter(name -> !holds(name).isEmpty()))
        .containsExactlyElementsOf(HostList.parse(lost).stream().toList());
    assertHeld(array, "held for leaving " + lost + " drained: its epilog failed");

    broken.set(false);
    await(scheduler.release(array.id()));
    advance(ofMinutes(10));
    assertThat(state(array)).isEqualTo(COMPLETED);
  }

  @Test
  void aJobThatIsRequeuedAgainAndAgainIsHeldForItsUnkillableProcesses() {
    parts.program("job", task().unkillable().hang());
    start(NODES, 1);
    Job job = submit(JobSpec.command("job"));
    for (int restarts = 0; restarts < 3; restarts++) {
      advance(ofSeconds(5));
      await(scheduler.requeueAttempt(job.id(), restarts));
      advance(ofMinutes(10));
    }
    assertThat(drained()).containsExactly("node1", "node2", "node3");
    assertHeld(job, "held for leaving node[1-3] drained: its processes survived SIGKILL");
  }

  @Test
  void anArrayIsNotHeldForItsNeighboursEpilogsNorForOneBrokenNode() {
    failEpilogsOf(job -> job.id().array().isEmpty() || job.node().name().equals("node8"));
    start(NODES, 2);
    for (String node : List.of("node1", "node2", "node3")) {
      submit(JobSpec.command("job").requireNodes(node));
    }
    Job array = submit(JobSpec.command("job").array(JobArray.parse("1-60")));
    advance(ofMinutes(10));
    assertThat(drained()).containsExactly("node1", "node2", "node3", "node8");
    assertThat(state(array)).isEqualTo(COMPLETED);
  }

  @Test
  void aStepThatRunsOutOfDescriptorsFailsByItself() {
    parts.program("job", SHORT_OF_FILES);
    start("node1", 1);
    Allocation job = allocate(1);
    StepInfo step = run(job, StepSpec.command("job"));
    assertThat(step.exitStatus()).contains(ExitStatus.exited(126));
    assertThat(step.reason().orElseThrow()).contains("Too many open files");
    assertThat(state(job)).isEqualTo(RUNNING);
    assertThat(holds("node1")).isEmpty();
  }

  @Test
  void aShortagePausesEvenTheOnlyNodeForAMinuteWhichARestartDoesNotLengthen() {
    parts.store(new MemoryStore());
    parts.program("job", (step, rank) -> step.job().restarts() == 0 ? SHORT_OF_FILES : task());
    start("node1", 1);
    Job job = submit(JobSpec.command("job"));
    advanceTo(ofSeconds(10));
    assertThat(await(scheduler.why("node1")).waits())
        .filteredOn(wait -> wait.kind() == Wait.Kind.HELD)
        .singleElement()
        .satisfies(wait -> assertThat(wait.deadline()).contains(clock.wall().plusSeconds(50)));
    restartControllerAfter(ofSeconds(10));
    advanceTo(ofSeconds(59));
    assertThat(holds("node1")).containsExactly(NodeHold.Cause.LAUNCH_FAILED);
    advanceTo(ofSeconds(61));
    assertThat(state(job)).isEqualTo(COMPLETED);
    assertIdle("node1");
  }
}
