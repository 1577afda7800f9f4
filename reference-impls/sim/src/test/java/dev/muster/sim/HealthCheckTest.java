package dev.muster.sim;

import static dev.muster.api.JobState.PENDING;
import static dev.muster.api.JobState.RUNNING;
import static dev.muster.api.NodeHold.Cause.ADMINISTRATOR;
import static dev.muster.api.NodeHold.Cause.HEALTH_CHECK_FAILED;
import static dev.muster.api.spi.HookPoint.HEALTH_CHECK;
import static dev.muster.sim.SimulatedHook.failing;
import static dev.muster.sim.SimulatedHook.hanging;
import static dev.muster.sim.SimulatedHook.taking;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Event;
import dev.muster.api.Job;
import dev.muster.api.NodeFlag;
import dev.muster.api.NodePhase;
import dev.muster.api.RebootSpec;
import dev.muster.api.ReturnToService;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class HealthCheckTest extends NodeStory {
  private SimulatedHook check = taking(Duration.ZERO);

  @BeforeEach
  void checkEveryFiveMinutes() {
    config.healthCheckInterval(ofMinutes(5));
    parts.simulatedHook(HEALTH_CHECK, request -> check);
  }

  private List<Long> minutesOfChecks() {
    return hookStarts(HEALTH_CHECK).stream().map(seen -> seen.time().toMinutes()).toList();
  }

  @Test
  void checksRunAtTheStartAndThenPeriodicallyBesideJobs() {
    start("node1", 1);
    submit(endless());

    advance(ofMinutes(16));
    assertThat(minutesOfChecks()).containsExactly(0L, 5L, 10L, 15L);
  }

  @Test
  void withNoIntervalOnlyAStartIsCheckedUntilOneIsConfigured() {
    config.healthCheckInterval(Duration.ZERO);
    start("node1", 1);
    advance(ofMinutes(60));

    await(scheduler.reconfigure(config.healthCheckInterval(ofMinutes(10)).build()));
    advance(ofMinutes(21));
    assertThat(minutesOfChecks()).containsExactly(0L, 70L, 80L);
  }

  @Test
  void aFailureDrainsWithoutHarmingJobsAndTheNextPassResumes() {
    start("node1", 2);
    Job running = submit(endless());
    check = failing(ofSeconds(1), "/scratch is not mounted");
    advance(ofMinutes(16));
    Job next = submit(endless());
    assertThat(node("node1").reason().orElseThrow())
        .contains("health check", "/scratch is not mounted");
    assertThat(events(Event.Type.NODE_DRAINED)).hasSize(1);
    assertThat(state(next)).isEqualTo(PENDING);

    check = taking(Duration.ZERO);
    advance(ofMinutes(5));
    assertThat(state(next)).isEqualTo(RUNNING);
    assertThat(states(running)).containsExactly(PENDING, RUNNING);
  }

  @Test
  void aNodeThatIsResumedWhileStillSickIsDrainedAgain() {
    check = failing(Duration.ZERO, "ECC errors");
    start("node1", 1);
    await(scheduler.resume("node1"));
    assertThat(holds("node1")).isEmpty();

    advance(ofMinutes(6));
    assertThat(holds("node1")).containsExactly(HEALTH_CHECK_FAILED);
  }

  @Test
  void aHungCheckIsKilledAtItsDeadlineWithEvidence() {
    start("node1", 1);
    check = hanging().named("nhc");

    advance(ofMinutes(6).plus(MOMENT));
    assertThat(seen(Observation.Kind.HOOK_KILLED)).hasSize(1);
    assertThat(node("node1").reason().orElseThrow()).contains("nhc", "timed out after 1m");
    assertThat(await(scheduler.why("node1")).evidence().get(0).text()).contains("pipe_read");
  }

  @Test
  void aFreshBootTakesWorkOnlyAfterItsCheck() {
    config.returnToService(ReturnToService.ALWAYS);
    start("node1", 1);
    check = taking(ofSeconds(20));
    cluster.node("node1").reboot();
    advance(MOMENT);
    assertThat(node("node1").phase()).isEqualTo(NodePhase.STARTING);

    running(endless());
    assertNow(ofSeconds(20));
  }

  @Test
  void aPassAfterARebootLiftsTheHoldOfTheBootBefore() {
    check = failing(Duration.ZERO, "GPU fell off the bus");
    start("node1", 1);
    check = taking(ofSeconds(1));

    await(scheduler.reboot("node1", RebootSpec.whenIdle()));
    advance(BOOT.plusSeconds(2));
    assertIdle("node1");
  }

  @Test
  void failIsADrainThatNoPassingCheckLifts() {
    start("node1", 2);
    Job running = submit(endless());
    await(scheduler.fail("node1", "smells of smoke"));
    Job next = submit(endless());

    advance(ofMinutes(30));
    assertThat(node("node1").flags()).containsExactly(NodeFlag.FAIL);
    assertThat(holds("node1")).containsExactly(ADMINISTRATOR);
    assertThat(events(Event.Type.NODE_DRAINED)).hasSize(1);
    assertThat(state(running)).isEqualTo(RUNNING);
    assertThat(state(next)).isEqualTo(PENDING);

    await(scheduler.resume("node1"));
    advance(MOMENT);
    assertThat(state(next)).isEqualTo(RUNNING);
  }
}
