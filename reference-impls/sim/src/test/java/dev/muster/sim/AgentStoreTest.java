package dev.muster.sim;

import static dev.muster.sim.SimulatedHook.taking;
import static java.time.Duration.ZERO;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.muster.api.Allocation;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeHold;
import dev.muster.api.NodeState;
import dev.muster.api.ReturnToService;
import dev.muster.api.Step;
import dev.muster.api.StepState;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.StateStore;
import dev.muster.core.Agent;
import dev.muster.sim.Observation.Kind;
import java.io.UncheckedIOException;
import java.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** An agent's store: what a job costs it, whose it is, and what happens when it fails. */
class AgentStoreTest extends ClusterStory {
  @BeforeEach
  void agentsHaveStores() {
    parts.agentStores();
  }

  @Test
  void aFailingStoreHoldsItsNodeWithTheErrorAndDelaysOnlyWhatWouldStart() {
    start("n1", 2);
    Allocation job = allocate(JobSpec.allocation().tasks(2));
    Step running = launch(job, sleepStep(10).tasks(1).exact(true));
    cluster.node("n1").store().fail(ofSeconds(60));
    Step waiting = launch(job, sleepStep(1).tasks(1).exact(true));

    assertThat(end(running).state()).isEqualTo(StepState.COMPLETED);
    assertNow(ofSeconds(10));
    assertThat(holds("n1")).containsExactly(NodeHold.Cause.STORE_FAILED);
    assertThat(node("n1").reason().orElseThrow()).contains("No space left on device");
    assertThat(why(job).toString()).contains("n1 has been waiting for its agent's store");

    assertThat(end(waiting).state()).isEqualTo(StepState.COMPLETED);
    assertThat(now()).isBetween(ofSeconds(61), ofSeconds(63));
    assertThat(holds("n1")).isEmpty();
  }

  @Test
  void aStoreThatFailsForLongSetsItsNodeDownUntilItWorks() {
    config.returnToService(ReturnToService.NEVER);
    start("n[1-2]", 1);
    cluster.node("n1").store().fail(ofMinutes(20));

    JobInfo done = end(submit(sleep(1)));

    assertThat(done.nodes()).containsExactly("n2");
    assertThat(node("n1").state()).isEqualTo(NodeState.DOWN);
    advanceTo(ofMinutes(21));
    assertIdle("n1");
    assertThat(seen(Kind.TASK_STARTED)).hasSize(1);
  }

  @Test
  void anAgentRefusesAnotherNodesStoreAndLeavesItAsItIs() {
    start("n1", 1);
    MemoryStore store = new MemoryStore();

    agentOn("a", store).start();
    advance(MOMENT);
    long bytes = store.bytes();

    assertThatExceptionOfType(UncheckedIOException.class)
        .isThrownBy(agentOn("b", store)::start)
        .withMessage("the store belongs to the agent of a, not of b");
    advance(ofSeconds(5));
    assertThat(store.bytes()).isEqualTo(bytes);
  }

  @Test
  void anAgentRefusesAControllersStore() {
    MemoryStore store = new MemoryStore();
    parts.store(store);
    start("n1", 1);

    assertThatExceptionOfType(UncheckedIOException.class)
        .isThrownBy(agentOn("a", store)::start)
        .withMessageContaining("a controller's");
  }

  private Agent.Builder agentOn(String node, StateStore store) {
    Daemon process = new Daemon(clock);
    return Agent.builder(node, process, cluster.network().connect(Address.node(node), process))
        .executors(process.executors())
        .bootId("boot")
        .store(store);
  }

  @Test
  void anAgentWhoseStoreFailsStillStops() {
    hook(HookPoint.EPILOG, taking(ZERO));
    start("n1", 1);
    submit(endless());
    cluster.node("n1").store().fail(Duration.ofDays(1));

    cluster.node("n1").shutDown();
    advance(ofMinutes(2));

    assertThat(seen(Kind.CONTAINER_EMPTIED)).hasSize(1);
    assertThat(cluster.node("n1").isOn()).isFalse();
  }

  @Test
  void aJobCostsThreeAppendsAndJobsShareThem() {
    start("n1", 50);
    cluster.node("n1").store().delay(ofMillis(5));
    advance(ofSeconds(2));
    observations.clear();
    end(submit(JobSpec.command("true")));
    assertThat(seen(Kind.STORED)).hasSize(3);

    observations.clear();
    for (int i = 0; i < 50; i++) {
      submit(JobSpec.command("true"));
    }
    advance(ofMillis(500));
    assertIdle("n1");
    assertThat(seen(Kind.STORED)).hasSizeLessThan(10);
  }
}
