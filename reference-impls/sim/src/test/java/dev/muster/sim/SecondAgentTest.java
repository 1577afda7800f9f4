package dev.muster.sim;

import static dev.muster.api.JobState.COMPLETED;
import static dev.muster.sim.SimulatedHook.taking;
import static java.time.Duration.ZERO;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Event;
import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.NodePhase;
import dev.muster.api.NodeSpec;
import dev.muster.api.PrologFlag;
import dev.muster.api.RebootSpec;
import dev.muster.api.Wait;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.Packet;
import dev.muster.api.spi.Transport;
import dev.muster.core.Agent;
import dev.muster.sim.Observation.Kind;
import dev.muster.sim.SimulatedNode.Likeness;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a new agent of a node means: a clone, a restart or a boot. */
class SecondAgentTest extends ClusterStory {
  @BeforeEach
  void everythingIsStored() {
    parts.agentStores().simulatedStore();
    hook(HookPoint.PROLOG, taking(ofSeconds(5)));
    hook(HookPoint.EPILOG, taking(ZERO));
  }

  private List<String> history(String node) {
    return await(scheduler.why(node)).history().stream().map(Event::message).toList();
  }

  private void assertRefusedWithoutHarmTo(Job... jobs) {
    for (Job job : jobs) {
      assertThat(end(await(scheduler.find(job.id()))).state()).isEqualTo(COMPLETED);
      assertThat(info(job).restarts()).isZero();
    }
    assertThat(seen(Kind.SECOND_AGENT_WORKED)).isEmpty();
    assertThat(seen(Kind.SECOND_AGENT_REFUSED))
        .singleElement()
        .asString()
        .contains("another agent is registered as n1 and still answers");
    assertThat(history("n1")).filteredOn(line -> line.startsWith("name conflict")).hasSize(1);
    assertIdle("n1");
  }

  @ParameterizedTest
  @EnumSource
  void theAgentThatAnswersKeepsItsNameAndItsJobs(Likeness likeness) {
    config.prologFlags(PrologFlag.SERIAL);
    start("n1", 4);
    Job running = submit(sleep(60));
    advance(ofSeconds(10));
    Job inProlog = submit(sleep(1));
    Job beforeProlog = submit(sleep(1));
    advance(ofSeconds(2));

    cluster.node("n1").startSecondAgent(likeness, ofHours(1));

    assertRefusedWithoutHarmTo(running, inProlog, beforeProlog, submit(sleep(1)));
  }

  @ParameterizedTest
  @EnumSource
  void itKeepsThemThoughARestartedControllerHearsTheCloneFirst(Likeness likeness) {
    start("n1", 1);
    Job job = submit(sleep(600));
    advance(ofSeconds(10));
    cluster.crashController();
    cluster.node("n1").startSecondAgent(likeness, ofHours(1));
    cluster.node("n1").pauseAgent(ofMinutes(1));
    restartControllerAfter(ofSeconds(1));
    advance(ofSeconds(5));

    assertThat(await(scheduler.why("n1")).waits())
        .filteredOn(wait -> wait.detail().contains("a new agent claims its name"))
        .singleElement()
        .extracting(Wait::outcome)
        .isEqualTo("the new agent will take over");
    assertRefusedWithoutHarmTo(job);
  }

  @Test
  void anAgentThatIsConnectedButNeverAnswersGivesWayInTheEnd() {
    start("n1", 1);
    cluster.node("n1").pauseAgent(ofHours(1));
    cluster.node("n1").startSecondAgent(Likeness.NAME, ofHours(1));
    advance(ofSeconds(149));
    assertThat(node("n1").bootId()).contains("boot-1");
    advance(ofSeconds(2));
    assertThat(node("n1").bootId()).contains("elsewhere");
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aRestartTakesOverAtOnceOrWithinFourRetries(boolean transportKnows) {
    start("n1", 1);
    cluster.network().knowsEnds(transportKnows);
    Job job = submit(sleep(60));
    advance(ofSeconds(10));

    cluster.node("n1").restartAgent();
    advance(transportKnows ? MOMENT : ofSeconds(2).plus(MOMENT));

    assertThat(history("n1")).contains("its agent restarted, and kept its jobs");
    assertThat(end(job).restarts()).isZero();
  }

  @Test
  void anUpgradeAndARebootThatWasAskedForNeverWait() {
    hook(HookPoint.REBOOT, taking(ZERO).bootingIn(ofSeconds(30)));
    start("n1", 1);
    cluster.network().knowsEnds(false);
    cluster.node("n1").upgradeAgent(ofSeconds(1));
    advance(MOMENT);
    restartControllerAfter(ZERO);
    advance(ofSeconds(1));
    assertThat(node("n1").phase()).isEqualTo(NodePhase.UP);

    await(scheduler.reboot("n1", RebootSpec.whenIdle()));
    advance(ofSeconds(31));
    assertThat(node("n1").bootId()).contains("boot-2");
    assertIdle("n1");
  }

  /** An agent that the test builds itself, for the node {@code own}, on a link that it can cut. */
  private final class OwnAgent implements Transport {
    final Daemon process = new Daemon(clock);
    final List<String> ran = new ArrayList<>();
    final List<String> refusals = new ArrayList<>();
    final Agent.Builder plan;
    private Transport link = cluster.network().connect(Address.node("own"), process);
    private Receiver receiver;

    OwnAgent() {
      Recorder recorder = new Recorder(clock, List.of());
      SimulatedProgram program =
          (step, rank) -> {
            ran.add(step.id().toString());
            return SimulatedTask.task();
          };
      plan =
          Agent.builder("own", process, this)
              .executors(process.executors())
              .onRefused(refusals::add)
              .tracker(
                  new SimulatedTracker(
                      new Keeper(new Workspace(clock, process, recorder, null)),
                      Map.of("true", program)));
    }

    @Override
    public void open(Receiver receiver) {
      this.receiver = receiver;
      link.open(receiver);
    }

    @Override
    public boolean send(Packet packet) {
      return link.send(packet);
    }

    @Override
    public void close() {
      link.close();
    }

    void reconnect() {
      link.open(receiver);
      receiver.reachable(Address.CONTROLLER);
    }
  }

  private void startWithOwnNode() {
    start();
    await(scheduler.addNode(NodeSpec.named("own").build()));
    advance(MOMENT);
    await(scheduler.drain("own", "test", "so that its next boot is no surprise"));
    cluster.node("own").crash();
  }

  private OwnAgent registerOwnAgent(OwnAgent agent) {
    agent.plan.start();
    advance(ofSeconds(3));
    await(scheduler.undrain("own", "test"));
    advance(MOMENT);
    return agent;
  }

  @Test
  void withNoBootIdARestartIsNoBootButEndsARebootThatWasAskedFor() {
    startWithOwnNode();
    registerOwnAgent(new OwnAgent()).process.kill();
    restartControllerAfter(ZERO);

    OwnAgent second = new OwnAgent();
    second.plan.hook(HookPoint.REBOOT, request -> CompletableFuture.completedStage(true)).start();
    assertThat(end(submit(JobSpec.command("true"))).state()).isEqualTo(COMPLETED);
    assertThat(node("own").bootId()).isEmpty();
    assertThat(history("own")).noneMatch(line -> line.contains("rebooted"));

    await(scheduler.reboot("own", RebootSpec.whenIdle()));
    advance(ofSeconds(1));
    second.process.kill();
    new OwnAgent().plan.start();
    advance(MOMENT);
    assertThat(history("own")).contains("back from its reboot");
    assertIdle("own");
  }

  @Test
  void anAgentThatWasReplacedWhileCutOffTakesNoOrderWhenItReturns() {
    startWithOwnNode();
    OwnAgent old = registerOwnAgent(new OwnAgent());
    old.close();
    OwnAgent next = new OwnAgent();
    next.plan.start();
    advance(MOMENT);

    cluster.network().delay(MOMENT, MOMENT);
    old.reconnect();
    Job job = submit(JobSpec.command("true"));
    advance(ofSeconds(5));

    assertThat(state(job)).isEqualTo(COMPLETED);
    assertThat(next.ran).hasSize(1);
    assertThat(old.ran).isEmpty();
    assertThat(old.refusals).hasSize(1);
  }

  @Test
  void anAgentWhoseStoreHasPassedToItsSuccessorDoesNotKeepTheName() {
    startWithOwnNode();
    SimulatedStore store = cluster.node("own").store();
    OwnAgent old = new OwnAgent();
    old.plan.bootId("boot").store(store.connect());
    registerOwnAgent(old);
    advance(ofSeconds(5));

    OwnAgent next = new OwnAgent();
    next.plan.bootId("boot").store(store.connect()).start();
    advance(ofSeconds(1));

    assertThat(end(submit(JobSpec.command("true"))).state()).isEqualTo(COMPLETED);
    assertThat(next.ran).hasSize(1);
    assertThat(next.refusals).isEmpty();
  }
}
