package dev.muster.sim;

import static dev.muster.api.JobState.COMPLETED;
import static dev.muster.api.JobState.RUNNING;
import static dev.muster.sim.SimulatedTask.task;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Allocation;
import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeHold;
import dev.muster.api.StepSpec;
import dev.muster.api.Wait;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.JobContext;
import dev.muster.api.spi.TaskDraft;
import dev.muster.api.spi.TaskSetup;
import dev.muster.spi.proctrack.StartException;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LaunchFailureTest extends ClusterStory {
  private Job submitWithTroubleOnNode1(SimulatedTask trouble) {
    parts.program(
        "job", (step, rank) -> step.job().node().name().equals("node1") ? trouble : task());
    start("node[1-2]", 1);
    return submit(JobSpec.command("job"));
  }

  private void assertMovedOffNode1(Job job) {
    assertThat(end(job).state()).isEqualTo(COMPLETED);
    assertThat(info(job).nodes()).containsExactly("node2");
    assertThat(info(job).restarts()).isEqualTo(1);
    assertThat(holds("node1")).containsExactly(NodeHold.Cause.LAUNCH_FAILED);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aNodeThatCannotStartTasksIsDrainedWithTheRootError(boolean blamed) {
    String error = "spool: no space left on device";
    assertMovedOffNode1(
        submitWithTroubleOnNode1(
            task()
                .failingToStart(
                    blamed ? StartException.nodeFault(error) : new IllegalStateException(error))));
    assertThat(node("node1").reason().orElseThrow()).contains(error);
    assertNow(Duration.ZERO);
  }

  @Test
  void aKeeperThatDiesBeforeEveryLaunchUsesUpTheRequeuesAndDrainsNothing() {
    config.maxRequeues(3);
    parts.program("job", task().losingItsKeeper());
    start("node[1-2]", 1);
    JobInfo done = end(submit(JobSpec.command("job")));
    assertThat(done.state()).isEqualTo(JobState.NODE_FAIL);
    assertThat(done.restarts()).isEqualTo(3);
    assertThat(done.reason().orElseThrow()).contains("could not start: its keeper died");
    assertIdle("node[1-2]");
  }

  @Test
  void aStartThatFailsAfterATaskHasRunSaysSo() {
    StartException failure = StartException.jobFault("no such file");
    parts.program("job", (step, rank) -> rank == 0 ? task() : task().failingToStart(failure));
    start("node1", 2);
    assertThat(run(allocate(1), StepSpec.command("job").tasks(2)).reason().orElseThrow())
        .contains("some of it may have run: no such file")
        .doesNotContain("could not start");
  }

  @Test
  void aStartThatHangsIsTheNodesFaultAndALateContainerIsKilled() {
    Job job = submitWithTroubleOnNode1(task().startingAfter(ofMinutes(10)).hang());
    advance(ofSeconds(20));
    assertThat(waitOf(job, Wait.Kind.LAUNCH).deadline()).contains(clock.wall().plusSeconds(40));
    advanceTo(ofSeconds(60));
    assertThat(holds("node1")).containsExactly(NodeHold.Cause.LAUNCH_FAILED);
    end(job);
    assertNow(ofMinutes(2)); // It may have started something, so it is given up as unkillable.
    advanceTo(ofMinutes(10).plus(MOMENT));
    assertMovedOffNode1(job);
    assertThat(seen(Observation.Kind.CONTAINER_EMPTIED)).hasSize(2);
    assertThat(seen(Observation.Kind.CONTAINER_DESTROYED)).hasSize(2);
  }

  @Test
  void aTaskSetupBlamesTheNodeWithAnIoException() {
    parts.taskSetup(
        task -> {
          if (task.step().job().node().name().equals("node1")) {
            throw new IOException("read-only file system");
          }
        });
    assertMovedOffNode1(submitWithTroubleOnNode1(task()));
    assertThat(node("node1").reason().orElseThrow()).contains("read-only file system");
  }

  @Test
  void anyOtherExceptionOfATaskSetupFailsOnlyTheStep() {
    parts.taskSetup(
        task -> {
          throw new IllegalArgumentException("bad pattern %q");
        });
    start("node1", 1);
    Allocation job = allocate(1);
    assertThat(run(job, sleepStep(1)).reason().orElseThrow()).contains("bad pattern %q");
    assertThat(state(job)).isEqualTo(RUNNING);
    assertThat(holds("node1")).isEmpty();
  }

  @Test
  void taskSetupsApplyInOrderAndAreReleasedOnceBeforeTheEpilog() {
    List<String> calls = new ArrayList<>();
    parts.taskSetup(task -> task.environment().put("RANK", "rank " + task.rank()));
    parts.taskSetup(
        new TaskSetup() {
          @Override
          public void prepare(TaskDraft task) {
            calls.add(task.environment().get("RANK"));
          }

          @Override
          public void release(JobContext job) throws IOException {
            calls.add("release");
            throw new IOException("this is only logged");
          }
        });
    parts.hook(HookPoint.EPILOG, request -> CompletableFuture.completedStage(calls.add("epilog")));
    start("node1", 2);
    Allocation job = allocate(1);
    run(job, sleepStep(1).tasks(2));
    run(job, sleepStep(1));
    job.close();
    assertThat(end(job).state()).isEqualTo(COMPLETED);
    assertThat(calls).containsExactly("rank 0", "rank 1", "rank 0", "release", "epilog");
    assertIdle("node1");
  }
}
