package dev.muster.sim;

import static dev.muster.api.SchedulerException.Code.LIMIT;
import static dev.muster.api.SchedulerException.Code.NOT_FOUND;
import static dev.muster.api.SchedulerException.Code.UNSATISFIABLE;
import static dev.muster.api.SchedulerException.Code.WRONG_STATE;
import static dev.muster.api.StepState.CANCELLED;
import static dev.muster.api.StepState.COMPLETED;
import static dev.muster.api.StepState.PENDING;
import static dev.muster.api.StepState.RUNNING;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.Allocation;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.SchedulerException;
import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.Wait;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StepSchedulingTest extends ClusterStory {
  @Test
  void aStepTakesAllCpusOfItsNodesAndTheNextStartsWhenItEnds() {
    start("node[1-2]", 4);
    Allocation job = allocate(2);
    Step first = launch(job, sleepStep(10));
    Step second = launch(job, sleepStep(10));
    assertThat(state(second)).isEqualTo(PENDING);
    assertThat(await(scheduler.why(second.id())).waits())
        .extracting(Wait::kind)
        .containsExactly(Wait.Kind.RESOURCES);
    assertThat(await(second.started()).startTime()).isEqualTo(end(first).endTime());
    assertNow(ofSeconds(10));
  }

  @Test
  void exactStepsRunSideBySideUntilTheCpusAreGone() {
    start("node1", 4);
    Allocation job = allocate(1);
    List<Step> steps =
        List.of(
            launch(job, sleepStep(10).tasks(1).exact(true)),
            launch(job, sleepStep(20).tasks(1).cpusPerTask(3)),
            launch(job, sleepStep(20).tasks(1).exact(true)));
    assertThat(steps).extracting(this::state).containsExactly(RUNNING, RUNNING, PENDING);
    await(steps.get(2).started());
    assertNow(ofSeconds(10));
  }

  @Test
  void smallStepsSpreadOverTheFreeNodes() {
    start("node[1-3]", 1);
    Allocation job = allocate(3);
    for (String node : job.nodes()) {
      assertThat(await(launch(job, endlessStep().nodes(1).tasks(1)).started()).nodes())
          .containsExactly(node);
    }
  }

  @Test
  void anOverlappingStepNeitherWaitsNorIsWaitedFor() {
    start("node1", 1);
    Allocation job = allocate(1);
    assertThat(
            List.of(
                launch(job, endlessStep().overlap(true)),
                launch(job, endlessStep()),
                launch(job, endlessStep().overlap(true))))
        .extracting(this::state)
        .containsOnly(RUNNING);
  }

  @Test
  void oneSettingLetsAllStepsOverlap() {
    config.overlapSteps(true);
    start("node1", 1);
    Allocation job = allocate(1);
    launch(job, endlessStep());
    assertThat(state(launch(job, endlessStep()))).isEqualTo(RUNNING);
  }

  @Test
  void overcommitRunsMoreTasksThanCpusWithoutWaiting() {
    config.maxTasksPerNode(10);
    start("node1", 2);
    Allocation job = allocate(1);
    launch(job, endlessStep());
    assertRefused(job.start(sleepStep(1).tasks(3).build()), UNSATISFIABLE);
    assertThat(run(job, sleepStep(1).tasks(10).overcommit(true)).tasksPerNode())
        .containsExactly(10);
    assertThatThrownBy(() -> launch(job, sleepStep(1).tasks(11).overcommit(true)))
        .isInstanceOf(SchedulerException.class);
  }

  @Test
  void aStepWaitsForMemoryOnlyIfItAsksForSome() {
    parts.nodes("node1", node -> node.cpus(4).memoryMb(1000));
    start();
    Allocation job = allocate(JobSpec.allocation().tasks(4).memoryPerNodeMb(800));
    Supplier<StepSpec.Builder> small = () -> endlessStep().tasks(1).exact(true);
    assertThat(state(launch(job, small.get().memoryPerNodeMb(500)))).isEqualTo(RUNNING);
    assertThat(state(launch(job, small.get()))).isEqualTo(RUNNING);
    assertThat(state(launch(job, small.get().memoryPerNodeMb(500)))).isEqualTo(PENDING);
    assertRefused(job.start(small.get().memoryPerNodeMb(900).build()), UNSATISFIABLE);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 5})
  void aStepGivesUpAfterItsLongestWait(int seconds) {
    start("node1", 1);
    Allocation job = allocate(1);
    launch(job, endlessStep());
    StepInfo impatient = run(job, sleepStep(1).maxWait(ofSeconds(seconds)));
    assertNow(ofSeconds(seconds));
    assertThat(impatient.state()).isEqualTo(CANCELLED);
    assertThat(impatient.reason()).isPresent();
    assertThat(impatient.exitStatus()).isEmpty();
    assertThat(impatient.nodes()).isEmpty();
  }

  @Test
  void theLongestWaitDiesWhenTheStepStarts() {
    start("node1", 1);
    Allocation job = allocate(1);
    launch(job, sleepStep(1));
    assertThat(run(job, sleepStep(60).maxWait(ofSeconds(5))).state()).isEqualTo(COMPLETED);
  }

  @Test
  void aWaitingStepEndsWithItsJobAndNeverRuns() {
    start("node1", 1);
    Allocation job = allocate(1);
    launch(job, endlessStep());
    Step waiting = launch(job, endlessStep());
    cancel(job);
    assertThat(await(waiting.started()).state()).isEqualTo(CANCELLED);
    end(job);
    assertThat(seen(Observation.Kind.TASK_STARTED)).hasSize(1);
    assertRefused(job.start(sleepStep(1).build()), WRONG_STATE);
  }

  @Test
  void aStepCannotLeaveItsJobsNodesOrPrecedeItsJob() {
    start("node[1-2]", 1);
    Allocation job = allocate(1);
    assertRefused(job.start(sleepStep(1).nodes(2).build()), UNSATISFIABLE);
    assertThatThrownBy(() -> launch(job, sleepStep(1).requireNodes("node2")))
        .isInstanceOf(SchedulerException.class)
        .hasMessageContaining("node2");
    assertRefused(
        scheduler.start(submit(endless().held(true)).id(), sleepStep(1).build()), WRONG_STATE);
  }

  @Test
  void theMostStepsGivesAClearRefusal() {
    config.maxStepCount(3);
    start("node1", 1);
    Allocation job = allocate(1);
    for (int number = 0; number < 3; number++) {
      assertThat(run(job, StepSpec.command("true")).id().number()).hasValue(number);
    }
    assertRefused(job.start(StepSpec.command("true").build()), LIMIT).withMessageContaining("3");
    assertThat(state(job)).isEqualTo(JobState.RUNNING);
  }

  @Test
  void liveStepsAndTheLastThousandToEndAreKept() {
    start("node1", 1);
    Allocation job = allocate(1);
    launch(job, endlessStep().overlap(true));
    for (int i = 0; i < 1200; i++) {
      run(job, StepSpec.command("true"));
    }
    assertThat(info(job).steps().stream().map(step -> step.id().number().orElseThrow()))
        .containsExactlyElementsOf(
            IntStream.concat(IntStream.of(0), IntStream.rangeClosed(201, 1200)).boxed().toList());
    assertRefused(scheduler.step(StepId.of(job.id(), 200)), NOT_FOUND);
  }
}
