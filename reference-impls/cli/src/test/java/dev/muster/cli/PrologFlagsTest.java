package dev.muster.cli;

import static dev.muster.cli.TestCluster.await;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Allocation;
import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Step;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.api.Wait;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** When prologs run and what waits for them, on three nodes of which one has a slow prolog. */
@OnPresets(Preset.EMBEDDED)
class PrologFlagsTest extends SiteStories {
  private static final String TASK = "echo task $SLURMD_NODENAME >>log";

  private Gate slowProlog;

  private void configure(String settings, String slowNode) throws Exception {
    slowProlog = gate();
    script("prolog", "log prolog $N; [ $N != '" + slowNode + "' ] || " + slowProlog.waitCommand());
    story.configure(
        WITHOUT_TIMERS + "NodeName=node[1-3] CPUs=2\nProlog=prolog TreeWidth=2 " + settings);
  }

  private List<String> lines(String start) throws Exception {
    return log().stream().filter(line -> line.startsWith(start)).toList();
  }

  private void awaitLines(String start, int count) throws Exception {
    await("the log has " + count + " of " + start, () -> lines(start).size() >= count);
  }

  /** Checks what must hold however the job got to its end. */
  private List<StepInfo> stepsOfCompleted(Job job) throws Exception {
    JobInfo done = job.completion().get();
    assertThat(done.state()).isEqualTo(JobState.COMPLETED);
    for (StepInfo step : done.steps()) {
      Instant start = step.startTime().orElseThrow();
      assertThat(start).isAfterOrEqualTo(done.startTime().orElseThrow());
      assertThat(step.endTime().orElseThrow()).isBetween(start, done.endTime().orElseThrow());
    }
    return done.steps();
  }

  @ParameterizedTest
  @CsvSource({"Alloc, 0, 4", "DeferBatch, 0, 0", "Alloc, 1, 0"})
  void aSlowPrologHoldsBackOnlyWhatMustWaitForIt(String flags, int waitAllNodes, int earlyTasks)
      throws Exception {
    configure("PrologFlags=" + flags, "node2");
    Job job =
        story.submit(
            "-N3", "-n6", "--wait-all-nodes=" + waitAllNodes, "--wrap=srun sh -c '" + TASK + "'");
    awaitLines("prolog", 3);
    awaitLines("task", earlyTasks);
    assertThat(scheduler().job(job.id()).get().state())
        .isEqualTo(earlyTasks > 0 ? JobState.RUNNING : JobState.CONFIGURING);
    assertThat(lines("task")).hasSize(earlyTasks).doesNotContain("task node2");

    slowProlog.admit(1);
    stepsOfCompleted(job);
    assertThat(lines("task")).hasSize(6);
  }

  @Test
  void withoutAllocAPrologRunsOnlyWhereAStepDoes() throws Exception {
    configure("", "");
    stepsOfCompleted(story.submit("-N3", "--wrap=srun -N1 -n1 -w node3 true"));
    assertThat(log()).containsExactly("prolog node1", "prolog node3");
  }

  @Test
  void containAccountsForBatchExternAndNumberedSteps() throws Exception {
    configure("PrologFlags=Contain", "");
    List<StepInfo> steps = stepsOfCompleted(story.submit("-N3", "--wrap=srun true"));
    assertThat(steps).map(step -> step.id().name()).containsExactly("batch", "extern", "0");
    assertThat(steps).map(step -> step.nodes().size()).containsExactly(1, 3, 3);
    assertThat(steps).allMatch(step -> step.state() == StepState.COMPLETED);
  }

  @Test
  void noHoldGrantsAnAllocationAtOnceAndItsStepsWaitOnTheNode() throws Exception {
    configure("PrologFlags=NoHold", "node3");
    Allocation nodes = scheduler().allocate(JobSpec.allocation().nodes(3).build()).get();
    String directory = story.directory().toString();
    Step step = nodes.start(StepSpec.command("sh", "-c", TASK).directory(directory).build()).get();
    awaitLines("task", 2);
    assertThat(lines("task")).doesNotContain("task node3");
    slowProlog.admit(1);
    assertThat(step.completion().get().state()).isEqualTo(StepState.COMPLETED);
    assertThat(lines("task")).containsExactlyInAnyOrder("task node1", "task node2", "task node3");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void prologsOfOneNodeOverlapUnlessTheyAreSerial(boolean serial) throws Exception {
    configure(serial ? "PrologFlags=Serial" : "", "node1");
    Job first = story.submit("-wnode1", "--wrap=true");
    awaitLines("prolog", 1);
    Job second = story.submit("-wnode1", "--wrap=true");
    if (serial) {
      await(
          "the second job waits its turn",
          () -> why(second).waits().stream().anyMatch(wait -> wait.kind() == Wait.Kind.GATE));
      assertThat(lines("prolog")).hasSize(1);
    } else {
      awaitLines("prolog", 2);
    }
    slowProlog.admit(2);
    stepsOfCompleted(first);
    stepsOfCompleted(second);
  }
}
