package dev.muster.local;

import static dev.muster.local.Machine.await;
import static dev.muster.local.Machine.eventually;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.ClusterConfig;
import dev.muster.api.HostList;
import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeState;
import dev.muster.api.PrologFlag;
import dev.muster.api.Step;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.api.spi.HookPoint;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * {@code early-completion}: steps on real processes while one of eight nodes is slow, so that the
 * others finish before it has begun. The slow node is held by a gate, and every timer is an hour
 * long: a report that was lost, or anything that waited for a timer, would hang the test.
 */
class EarlyCompletionTest extends ClusterTestBase {
  private static final String NODES = "node[1-8]";

  enum Slow {
    IN_PROLOG,
    ON_NETWORK
  }

  private Machine.Gate batchGate;
  private Machine.Gate prologGate;
  private SlowNetwork network;

  /** Every prolog notes its node, and then that of {@code heldInProlog} waits at a gate. */
  private void start(ClusterConfig.Builder config, String heldInProlog, String slowOnNetwork)
      throws Exception {
    batchGate = gate();
    prologGate = gate();
    network = new SlowNetwork(slowOnNetwork);
    Path prolog =
        Machine.executable(
            dir.resolve("prolog"),
            "#!/bin/sh\necho $NODE >> '%s/prologs'\n[ $NODE != '%s' ] || %s\n"
                .formatted(dir, heldInProlog, prologGate.waitCommand()));
    start(
        nodes(NODES, 8)
            .config(config.build())
            .transport(network::transport)
            .taskSetup(task -> task.environment().put("NODE", task.step().job().node().name()))
            .scriptHook(
                HookPoint.PROLOG,
                List.of(prolog.toString()),
                request -> Map.of("NODE", request.node().name())));
  }

  /** A job whose script waits while the test starts its steps. */
  private JobSpec.Builder batchJob() {
    return JobSpec.script("#!/bin/sh\necho batch >> batch\n" + batchGate.waitCommand())
        .directory(dir.toString())
        .nodes(8)
        .exclusive(true);
  }

  private static StepSpec.Builder eightOnEachNode(String log) {
    return StepSpec.command("sh", "-c", "echo $NODE >> " + log).tasks(64).tasksPerNode(8);
  }

  private Step step(Job job, StepSpec.Builder spec) {
    return await(scheduler.start(job.id(), spec.build()));
  }

  private List<String> lines(String log) throws IOException {
    return Files.exists(dir.resolve(log)) ? Files.readAllLines(dir.resolve(log)) : List.of();
  }

  private void awaitLines(String log, int count) throws Exception {
    eventually(log + " has " + count + " lines", () -> lines(log).size() >= count);
  }

  private void assertRanOnceEverywhere(String log) throws IOException {
    assertThat(lines(log).stream().collect(Collectors.groupingBy(n -> n, Collectors.counting())))
        .containsOnlyKeys(HostList.parse(NODES))
        .allSatisfy((node, tasks) -> assertThat(tasks).isEqualTo(8));
  }

  /** Lets the script end, and checks what must hold however the job got there. */
  private JobInfo finish(Job job) throws IOException {
    batchGate.admit(1);
    JobInfo done = await(job.completion());
    assertThat(done.state()).isEqualTo(JobState.COMPLETED);
    assertThat(allNodes())
        .allMatch(node -> node.state() == NodeState.IDLE && node.flags().isEmpty());
    for (StepInfo step : done.steps()) {
      Instant start = step.startTime().orElseThrow();
      assertThat(start).isAfterOrEqualTo(done.startTime().orElseThrow());
      assertThat(step.endTime().orElseThrow()).isBetween(start, done.endTime().orElseThrow());
    }
    return done;
  }

  static Stream<Arguments> slowNodes() {
    List<Arguments> cases = new ArrayList<>();
    for (Slow slow : Slow.values()) {
      for (boolean deferBatch : List.of(false, true)) {
        // At width 2 these are a root, an inner node, the other root and a leaf.
        List.of(1, 2, 5, 8).forEach(node -> cases.add(Arguments.of(2, node, slow, deferBatch)));
        List.of(1, 8).forEach(node -> cases.add(Arguments.of(16, node, slow, deferBatch)));
      }
    }
    return cases.stream();
  }

  @ParameterizedTest(name = "width {0}, node{1} slow {2}, DeferBatch {3}")
  @MethodSource("slowNodes")
  void theJobEndsAsSoonAsTheSlowNodeHasCaughtUp(int width, int node, Slow slow, boolean deferBatch)
      throws Exception {
    String name = "node" + node;
    ClusterConfig.Builder config = withoutTimers().treeWidth(width);
    config.prologFlags(deferBatch ? PrologFlag.DEFER_BATCH : PrologFlag.ALLOC);
    if (slow == Slow.ON_NETWORK) {
      config.relayTimeout(ofMillis(20)); // The one timer that a silent relay may cost.
    }
    start(config, slow == Slow.IN_PROLOG ? name : "", name);

    Job job = submit(batchJob());
    boolean prologHoldsScript = slow == Slow.IN_PROLOG && (deferBatch || node == 1);
    if (prologHoldsScript) {
      awaitLines("prologs", 8);
      assertThat(lines("batch")).isEmpty();
      prologGate.admit(1);
    }
    awaitLines("batch", 1);
    if (slow == Slow.ON_NETWORK) {
      network.hold();
    }
    Step first = step(job, eightOnEachNode("first"));
    Step second = step(job, eightOnEachNode("second"));
    if (!prologHoldsScript) {
      awaitLines("first", 56);
      assertThat(lines("first")).doesNotContain(name);
      assertThat(await(scheduler.step(first.id())).state()).isEqualTo(StepState.RUNNING);
      assertThat(await(scheduler.step(second.id())).state()).isEqualTo(StepState.PENDING);
      prologGate.admit(1);
      network.release();
    }

    assertThat(await(first.completion()).state()).isEqualTo(StepState.COMPLETED);
    assertThat(await(second.completion()).state()).isEqualTo(StepState.COMPLETED);
    finish(job);
    assertRanOnceEverywhere("first");
    assertRanOnceEverywhere("second");
    assertThat(lines("prologs")).containsExactlyInAnyOrderElementsOf(HostList.parse(NODES));
  }

  @ParameterizedTest
  @ValueSource(strings = {"overlap", "overcommit", "cluster-wide"})
  void stepsThatNeedNotWaitRunSideBySideAndEndWithinTheirJob(String how) throws Exception {
    start(withoutTimers().treeWidth(2).overlapSteps(how.equals("cluster-wide")), "node2", "");
    Job job = submit(batchJob());
    awaitLines("batch", 1);
    List<Step> steps = new ArrayList<>();
    for (String log : List.of("first", "second")) {
      StepSpec.Builder spec = eightOnEachNode(log);
      steps.add(
          step(job, spec.overlap(how.equals("overlap")).overcommit(how.equals("overcommit"))));
      awaitLines(log, 56);
    }
    assertThat(steps).noneMatch(step -> step.completion().isDone());
    prologGate.admit(1);
    assertThat(steps).allMatch(step -> await(step.completion()).state() == StepState.COMPLETED);
    finish(job);
    assertRanOnceEverywhere("first");
    assertRanOnceEverywhere("second");
  }

  @Test
  void aStepThatItsJobDoesNotWaitForStillEndsWithinIt() throws Exception {
    start(withoutTimers().treeWidth(2), "", "");
    Job job = submit(batchJob());
    awaitLines("batch", 1);
    Step step = step(job, StepSpec.command("sh", "-c", "echo >> up; exec sleep 600").overlap(true));
    awaitLines("up", 8);
    finish(job);
    assertThat(await(step.completion()).state()).isEqualTo(StepState.CANCELLED);
  }
}
