package dev.muster.sim;

import static dev.muster.api.JobState.COMPLETED;
import static dev.muster.api.JobState.PENDING;
import static dev.muster.api.JobState.RUNNING;
import static dev.muster.api.spi.HookPoint.EPILOG;
import static dev.muster.api.spi.HookPoint.PROLOG;
import static dev.muster.sim.SimulatedHook.failing;
import static dev.muster.sim.SimulatedHook.hanging;
import static dev.muster.sim.SimulatedHook.taking;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Evidence;
import dev.muster.api.ExitStatus;
import dev.muster.api.Explanation;
import dev.muster.api.HostList;
import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeFlag;
import dev.muster.api.NodeHold;
import dev.muster.api.PrologFlag;
import dev.muster.api.Signal;
import dev.muster.api.Wait;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class EpilogTest extends ClusterStory {
  private Job hangInEpilogOnNode8() {
    config.prologFlags(PrologFlag.ALLOC);
    hook(EPILOG, "node8", hanging().named("epilog.d/50-gpu"));
    start("node[1-8]", 1);
    return submit(JobSpec.command("true").nodes(8));
  }

  @Test
  void anEpilogIsToldHowTheProgramEndedOnEveryNode() {
    config.prologFlags(PrologFlag.ALLOC);
    parts.program("fail", SimulatedTask.task().sleep(ofSeconds(1)).exit(7));
    hook(EPILOG, taking(Duration.ZERO));
    start("node[1-2]", 1);
    end(submit(JobSpec.command("fail").nodes(2)));
    assertThat(hookStarts(EPILOG))
        .hasSize(2)
        .allSatisfy(
            seen ->
                assertThat(seen.hook().orElseThrow().exitStatus()).contains(ExitStatus.exited(7)));
  }

  @Test
  void aFailedEpilogDrainsItsNodeBeforeTheNextJobCanTakeIt() {
    hook(EPILOG, failing(ofSeconds(1), "scratch is not empty"));
    start("node1", 1);
    Job job = submit(sleep(1));
    Job next = submit(sleep(1));
    assertThat(end(job).state()).isEqualTo(COMPLETED);
    assertThat(holds("node1")).containsExactly(NodeHold.Cause.EPILOG_FAILED);
    assertThat(node("node1").reason().orElseThrow()).contains("scratch is not empty");
    assertThat(states(next)).containsExactly(PENDING);
  }

  @Test
  void whyNamesTheNodeTheHookAndTheDeadlineWhileTheOthersWork() {
    Job job = hangInEpilogOnNode8();
    Instant start = clock.wall();
    advance(ofSeconds(250));
    Wait wait = waitOf(job, Wait.Kind.EPILOG);
    assertThat(wait.node()).contains("node8");
    assertThat(wait.detail()).contains("epilog.d/50-gpu", "pipe_read");
    assertThat(wait.since()).isBetween(start, start.plus(MOMENT));
    assertThat(wait.deadline()).contains(wait.since().plusSeconds(300));
    assertThat(wait.outcome()).contains("drain");
    assertThat(why(job).toString()).contains("COMPLETING", "node8", "epilog.d/50-gpu");
    assertThat(state(submit(endless().nodes(7)))).isEqualTo(RUNNING);
  }

  @Test
  void atTheDeadlineEvidenceIsTakenThenTheHookKilledAndTheNodeDrained() {
    Job job = hangInEpilogOnNode8();
    assertThat(end(job).state()).isEqualTo(COMPLETED);
    assertNow(ofMinutes(5));
    assertThat(seen(Observation.Kind.HOOK_KILLED)).hasSize(1);
    assertThat(node("node8").reason().orElseThrow()).contains("epilog.d/50-gpu");

    advance(ofMinutes(60));
    for (Explanation why : List.of(why(job), await(scheduler.why("node8")))) {
      assertThat(why.evidence()).hasSize(1);
      Evidence evidence = why.evidence().get(0);
      assertThat(evidence.node()).isEqualTo("node8");
      assertThat(evidence.job()).contains(job.id());
      assertThat(evidence.text()).contains("epilog.d/50-gpu", "pipe_read", "COMPLETING");
    }
  }

  @Test
  void aSiteMayKeepTheHungHookAndFailTheNode() {
    config.keepHungHooks(true);
    Job job = hangInEpilogOnNode8();
    assertThat(end(job).state()).isEqualTo(COMPLETED);
    assertNow(ofMinutes(5));
    assertThat(seen(Observation.Kind.HOOK_KILLED)).isEmpty();
    assertThat(node("node8").flags()).contains(NodeFlag.FAIL);
    assertThat(why(job).evidence()).hasSize(1);
  }

  @Test
  void aHookThatNeverAnswersAndReportsNothingStillHasADeadline() {
    parts.hook(EPILOG, request -> new CompletableFuture<>());
    start("node1", 1);
    assertThat(end(submit(JobSpec.command("true"))).state()).isEqualTo(COMPLETED);
    assertNow(ofMinutes(5));
    assertThat(holds("node1")).containsExactly(NodeHold.Cause.EPILOG_FAILED);
  }

  @Test
  void anEpilogRunsOnceHoweverOftenItsOrderArrives() {
    config.prologFlags(PrologFlag.ALLOC).treeWidth(2);
    hook(PROLOG, taking(ofSeconds(3)));
    hook(EPILOG, taking(ofSeconds(3)));
    start("node[1-6]", 1);
    cluster.network().repeat(1).lose(0.2).straggle(0.3, ofSeconds(30));
    end(submit(sleep(60).nodes(6)));
    advance(ofMinutes(2));
    assertThat(nodesThatRan(PROLOG))
        .isEqualTo(HostList.parse("node[1-6]"))
        .isEqualTo(nodesThatRan(EPILOG));
  }

  @Test
  void anAgentThatStopsInGoodOrderKillsItsTasksAndRunsTheEpilogsItOwes() {
    hook(EPILOG, taking(ofSeconds(3)));
    start("node[1-2]", 1);
    Job job = submit(sleep(60));
    cluster.node("node1").shutDown();
    advance(ofSeconds(4));
    assertThat(times(Signal.KILL)).contains(Duration.ZERO);
    assertThat(seen(Observation.Kind.HOOK_SUCCEEDED)).hasSize(1);
    assertThat(cluster.node("node1").isOn()).isFalse();
    assertThat(end(job).state()).isEqualTo(COMPLETED);
    assertThat(info(job).nodes()).containsExactly("node2");
  }
}
