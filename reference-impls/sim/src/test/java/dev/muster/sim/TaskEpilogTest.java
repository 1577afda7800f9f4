package dev.muster.sim;

import static dev.muster.sim.SimulatedHook.taking;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Program;
import dev.muster.api.Signal;
import dev.muster.api.Wait;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.StepContext;
import dev.muster.api.spi.TaskDraft;
import dev.muster.api.spi.TaskSetup;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class TaskEpilogTest extends ClusterStory {
  /** The second at which each task's epilog was prepared. */
  private final List<Long> runs = new ArrayList<>();

  private void start(SimulatedTask epilog) {
    parts.program("after", epilog);
    parts.taskSetup(
        new TaskSetup() {
          @Override
          public void prepare(TaskDraft task) {}

          @Override
          public Optional<Program> epilog(StepContext step) {
            return Optional.of(Program.command("after", List.of()));
          }

          @Override
          public void prepareEpilog(TaskDraft task) {
            runs.add(now().toSeconds());
          }
        });
    start("node[1-2]", 2);
  }

  @Test
  void itRunsForEachTaskBeforeTheStepEndsAndItsFailureChangesNothing() {
    start(SimulatedTask.task().sleep(ofSeconds(20)).exit(3));
    assertThat(run(allocate(2), sleepStep(10).tasks(4)).exitStatus().orElseThrow().succeeded())
        .isTrue();
    assertThat(now().toSeconds()).isEqualTo(30);
    assertThat(runs).containsExactly(10L, 10L, 10L, 10L);
    assertThat(holds("node1")).isEmpty();
  }

  @Test
  void itRunsAfterSigkillTooAndBeforeTheNodesEpilog() {
    parts.program("stubborn", SimulatedTask.task().ignoring(Signal.TERM).hang());
    hook(HookPoint.EPILOG, taking(Duration.ZERO));
    start(SimulatedTask.task().sleep(ofSeconds(20)));
    assertThat(end(submit(JobSpec.command("stubborn").timeLimit(ofMinutes(1)))).state())
        .isEqualTo(JobState.TIMEOUT);
    assertThat(runs).containsExactly(90L);
    assertThat(hookStarts(HookPoint.EPILOG).get(0).time().toSeconds()).isEqualTo(110);
  }

  @Test
  void aHungOneIsExplainedAndKilledAcrossARestartOfTheController() {
    parts.store(new MemoryStore());
    start(SimulatedTask.task().hang());
    Job job = submit(sleep(60));
    advanceTo(ofMinutes(2));
    restartControllerAfter(ofSeconds(10));
    advance(ofSeconds(10));
    Wait wait = waitOf(job, Wait.Kind.CLEANUP);
    assertThat(wait.detail()).contains("the task epilog of step 1.batch");
    assertThat(wait.deadline()).isPresent();
    assertThat(end(await(scheduler.find(job.id()))).state()).isEqualTo(JobState.COMPLETED);
    assertThat(now().toMinutes()).isEqualTo(6);
    assertIdle("node1");
  }

  @Test
  void theAgentAfterAnUpgradeRunsItOnce() {
    parts.agentStores();
    start(SimulatedTask.task().sleep(ofSeconds(20)));
    Job job = submit(sleep(60));
    advanceTo(ofSeconds(30));
    cluster.node("node1").upgradeAgent(ofSeconds(1));
    advanceTo(ofSeconds(70));
    cluster.node("node1").upgradeAgent(ofSeconds(1));
    assertThat(end(job).state()).isEqualTo(JobState.COMPLETED);
    assertThat(runs).containsExactly(60L);
  }
}
