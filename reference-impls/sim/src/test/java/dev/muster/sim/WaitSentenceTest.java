package dev.muster.sim;

import static dev.muster.sim.SimulatedHook.hanging;
import static dev.muster.sim.SimulatedHook.taking;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Explanation;
import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.PrologFlag;
import dev.muster.api.RebootSpec;
import dev.muster.api.StepId;
import dev.muster.api.Wait;
import dev.muster.api.spi.HookPoint;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** What {@code why} says, word for word, of the waits in a node's life. */
class WaitSentenceTest extends NodeStory {
  /** Process ids differ from seed to seed. */
  private static void assertSays(Explanation why, String... sentences) {
    assertThat(why.toString().replaceAll("pid \\d+", "pid 3141"))
        .isEqualTo(String.join(" ", sentences));
  }

  private Explanation why(String node) {
    return await(scheduler.why(node));
  }

  @Test
  void aHungEpilog() {
    config.prologFlags(PrologFlag.ALLOC);
    hook(HookPoint.EPILOG, "node8", hanging().named("epilog.d/50-gpu"));
    start("node[1-8]", 1);
    Job job = submit(JobSpec.command("true").nodes(8));
    advance(ofSeconds(250));

    assertSays(
        why(job),
        "Job 1 is COMPLETING: 7 of 8 nodes are released.",
        "node8 has been in its epilog (epilog.d/50-gpu, pid 3141, blocked in pipe_read) for 4m10s.",
        "In 50s it will be killed and node8 drained.");
  }

  @Test
  void aFeatureChangeAndItsReboot() {
    offerDriversAndMig();
    helper = change -> taking(SWAP).named("swap-driver");
    start("node1", 1);
    Job job = submit(endless().constraint("driver=450"));
    advance(ofSeconds(20));
    assertSays(
        why(job),
        "Job 1 is CONFIGURING on node1.",
        "node1 has been working on its features",
        "(the change to driver=450: swap-driver, pid 3141, blocked in hrtimer_nanosleep) for 20s.",
        "In 4m40s it will be killed and node1 drained.");
    advance(ofSeconds(70));
    assertSays(
        why(job),
        "Job 1 is CONFIGURING on node1.",
        "node1 has been rebooting (to take on driver=450) for 30s.",
        "In 9m30s node1 will be set DOWN and its jobs requeued.");
    assertSays(
        why("node1"),
        "node1 is ALLOCATED+REBOOT_ISSUED with job 1.",
        "node1 has been rebooting (to take on driver=450) for 30s.",
        "In 9m30s node1 will be set DOWN and its jobs requeued.");
  }

  @Test
  void aJobThatWaitsForANodeToChange() {
    offerDriversAndMig();
    start("node1", 2);
    submit(endless());
    Job job = submit(endless().constraint("driver=450"));
    advance(ofSeconds(20));
    assertSays(
        why(job),
        "Job 2 is PENDING. Job 2 has been waiting for resources",
        "(too few nodes have its features and room for it, or are idle and may be changed;",
        "it waits for job 1 on node1)",
        "for 20s. It is next to start.");
  }

  @Test
  void aRequestedReboot() {
    start("node1", 1);
    submit(sleep(100));
    await(scheduler.reboot("node1", RebootSpec.asap().reason("new kernel")));
    Job job = submit(endless());
    advance(ofSeconds(40));
    assertSays(
        why("node1"),
        "node1 is ALLOCATED+DRAIN+REBOOT_REQUESTED with job 1.",
        "node1 has been waiting to become idle (new kernel) for 40s.",
        "It reboots when it has no jobs and its agent is heard.");
    advance(ofSeconds(90));
    assertSays(
        why("node1"),
        "node1 is IDLE+DRAIN+REBOOT_ISSUED.",
        "node1 has been rebooting (new kernel) for 30s. In 9m30s node1 will be set DOWN.");
    assertSays(
        why(job),
        "Job 2 is PENDING.",
        "Job 2 has been waiting for nodes to come into service (not in service: node1) for 2m10s.",
        "It can start once enough nodes are in service.");
  }

  @Test
  void aJobBehindARebootDoesNotBlameOtherJobs() {
    start("node1", 1);
    await(scheduler.reboot("node1", RebootSpec.whenIdle()));
    Job job = submit(endless());
    advance(ofSeconds(20));
    assertSays(
        why(job),
        "Job 1 is PENDING. Job 1 has been waiting for resources",
        "(nodes that it needs are starting, changing or powering down) for 20s.",
        "It is next to start.");
  }

  @Test
  void aRebootBehindAHealthCheck() {
    config.healthCheckInterval(ofMinutes(1));
    parts.simulatedHook(
        HookPoint.HEALTH_CHECK,
        request -> now().isZero() ? taking(Duration.ZERO) : hanging().named("nhc"));
    start("node1", 1);
    advance(ofSeconds(70));
    await(scheduler.reboot("node1", RebootSpec.whenIdle()));
    advance(ofSeconds(10));
    assertSays(
        why("node1"),
        "node1 is IDLE+REBOOT_ISSUED.",
        "node1 has been in its health check (nhc, pid 3141, blocked in pipe_read) for 20s.",
        "In 40s it will be killed and node1 drained.",
        "node1 has been waiting for its turn (other work must end before it can reboot) for 10s.",
        "In 26m25s the change will be given up and node1 drained.");
  }

  @Test
  void aRebootThatTimedOut() {
    bootTime = node -> NEVER;
    start("node1", 1);
    await(scheduler.reboot("node1", RebootSpec.whenIdle()));
    advance(ofMinutes(12));
    assertSays(
        why("node1"),
        "node1 is DOWN. node1 has been out of service",
        "(it did not come back with a new boot id within 10m of its reboot) for 2m.",
        "It returns to service by itself once it is back.");
  }

  @Test
  void aFailedHealthCheck() {
    hook(HookPoint.HEALTH_CHECK, SimulatedHook.failing(Duration.ZERO, "/scratch is not mounted"));
    start("node1", 1);
    advance(ofMinutes(2));
    assertSays(
        why("node1"),
        "node1 is IDLE+DRAIN. node1 has been out of service",
        "(the health check failed: /scratch is not mounted [health check]) for 2m.",
        "It stays drained until a health check passes.");
  }

  @Test
  void poweringDownAndUp() {
    withPower();
    start("node1", 1);
    submit(sleep(60));
    await(scheduler.powerDown("node1"));
    advance(ofSeconds(20));
    assertSays(
        why("node1"),
        "node1 is ALLOCATED+POWER_DOWN_REQUESTED with job 1.",
        "node1 has been waiting to become idle (asked to power down) for 20s.",
        "It is switched off when it is up and has no jobs.");
    advance(ofSeconds(50));
    assertSays(
        why("node1"),
        "node1 is IDLE+POWERING_DOWN. node1 has been powering down for 10s.",
        "In 20s it will count as off, or be drained if the call to suspend it has failed.");
    advance(ofMinutes(1));
    assertSays(why("node1"), "node1 is IDLE+POWERED_DOWN.");
    Job job = submit(endless());
    advance(ofSeconds(45));
    assertSays(
        why(job),
        "Job 2 is CONFIGURING on node1. node1 has been powering up for 45s.",
        "In 9m15s node1 will be set DOWN and its jobs requeued.");
  }

  @Test
  void aLease() {
    start("node1", 1);
    submit(endless());
    Job job = submit(JobSpec.allocation().lease(ofMinutes(1)));
    advance(ofSeconds(45));
    assertSays(
        why(job),
        "Job 2 is PENDING.",
        "Job 2 has been waiting for resources (other jobs hold the CPU that it needs;",
        "it waits for job 1 on node1)",
        "for 45s. It is next to start.",
        "Job 2 has gone without a renewal of its lease for 45s. In 15s it will be cancelled.");
  }

  @Test
  void aCoreDumpAndAnUnkillableStep() {
    parts.program("dump", SimulatedTask.task().dumpingCore(ofMinutes(4)).hang());
    parts.program("stuck", SimulatedTask.task().unkillable().hang());
    start("node[1-2]", 1);
    Job dumping = submit(JobSpec.command("dump"));
    cancel(dumping);
    cancel(submit(JobSpec.command("stuck")));
    advance(ofMinutes(2));
    assertThat(await(scheduler.why(StepId.batch(dumping.id()))).toString())
        .contains("node1 has been waiting for a core dump of step 1.batch")
        .endsWith("for 1m30s. In 3m30s it will be sent SIGKILL.");
    assertThat(why("node2").toString())
        .contains("for 30s. It stays drained until those processes are gone.")
        .endsWith("for 30s. Their share of the node stays reserved until they are gone.");
  }

  @Test
  void oneQueryListsTheWaitsOfNodesAndJobsAlike() {
    offerDriversAndMig();
    withPower();
    parts.nodes("cloud", node -> node.startsPoweredDown(true));
    start("node[1-2]", 1);
    await(scheduler.reboot("node1", RebootSpec.whenIdle()));
    advance(ofSeconds(5));
    await(scheduler.powerUp("cloud"));
    advance(ofSeconds(5));
    submit(endless().requireNodes("node2").constraint("driver=450"));
    advance(ofSeconds(5));
    submit(JobSpec.allocation().lease(ofMinutes(1)).held(true));
    advance(ofSeconds(10));

    assertThat(await(scheduler.waits(ofSeconds(12))))
        .extracting(Wait::kind)
        .containsExactly(Wait.Kind.REBOOT, Wait.Kind.POWER_UP, Wait.Kind.FEATURES);
  }
}
