package dev.muster.local;

import static dev.muster.local.Machine.await;
import static dev.muster.local.Tasks.command;
import static dev.muster.local.Tasks.shell;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.ExitStatus;
import dev.muster.api.Signal;
import dev.muster.api.StepSpec;
import dev.muster.spi.proctrack.ProcessTracker;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumSet;
import org.junit.jupiter.api.Test;

/** The kernel's controllers, of whichever version this machine has. */
class CgroupLimitsTest extends SpoolTestBase {
  private static final Tasks.Job SMALL = Tasks.Job.PLAIN.granted(1, 64);

  /** Needs a buffer of this size for a moment. */
  static StepSpec.Builder using(int mb) {
    return command("dd", "if=/dev/zero", "of=/dev/null", "count=1", "bs=" + mb + "M");
  }

  /** Fills a buffer of this size, and keeps it while it waits for a reader that never reads. */
  static StepSpec.Builder holding(int mb) {
    return shell(
        "dd if=/dev/zero count=1 bs="
            + mb
            + "M | { head -c1 >/dev/null; echo full; exec sleep 600; }");
  }

  static ProcessTracker limiting(ProcessTracker tracker) {
    Tasks probe = new Tasks(command("cat", "/proc/self/cgroup"), SMALL).startOn(tracker).finish();
    boolean v1 = probe.stdout().lines().filter(line -> line.contains("/job-")).count() == 2;
    Machine.require(
        v1 || probe.container.handle().contains("/job-"), "the cpu and memory controllers");
    return tracker;
  }

  private static void assertKilledForMemory(Tasks tasks, String limit) {
    assertThat(tasks.finish().status()).isEqualTo(ExitStatus.signalled(Signal.KILL));
    assertThat(tasks.outOfMemory).singleElement().asString().contains("killed a process", limit);
  }

  @Test
  void aSpoolHoldsStepsToTheirOwnMemoryAndTogetherToTheirJobs() throws Exception {
    ProcessTracker tracker = limiting(open("cgroup"));
    Tasks fits = new Tasks(using(44), SMALL).startOn(tracker).finish();
    assertThat(fits.status().succeeded()).isTrue();
    assertThat(new Tasks(shell("kill -9 $$"), SMALL).startOn(tracker).finish().outOfMemory)
        .isEmpty();
    assertKilledForMemory(
        new Tasks(using(100), SMALL).startOn(tracker), "the job's limit on this node is 64 MiB");
    assertKilledForMemory(
        new Tasks(using(44).memoryPerNodeMb(16), SMALL).startOn(tracker),
        "the step's limit on this node is 16 MiB");

    Tasks holder = new Tasks(holding(24), SMALL.step(1)).startOn(tracker);
    Tasks second = new Tasks(holding(8), SMALL.step(2)).startOn(tracker);
    holder.nextLine();
    second.nextLine();
    assertKilledForMemory(new Tasks(using(44), SMALL).startOn(tracker), "64 MiB");
    assertThat(
            new Tasks(using(44), SMALL.restarts(1)).startOn(tracker).finish().status().succeeded())
        .isTrue();
    assertThat(holder.kill().outOfMemory).isEmpty();
    second.kill();
  }

  @Test
  void aKillForMemoryWhileNoAgentIsThereIsToldToTheNext() throws Exception {
    try (Machine.Gate gate = new Machine.Gate(dir.resolve("gate"))) {
      StepSpec.Builder spec =
          shell(
              "echo $$; "
                  + gate.waitCommand()
                  + "; exec dd if=/dev/zero of=/dev/null count=1 bs=100M");
      String pid = new Tasks(spec, SMALL).startOn(limiting(open("cgroup"))).nextLine();
      close();
      gate.admit(1);
      awaitEnd(pid);
      Tasks again = new Tasks(spec, SMALL);
      assertThat(again.recoverOn(open("cgroup"), null)).isTrue();
      assertKilledForMemory(again, "64 MiB");
    }
  }

  @Test
  void aLimitCanBeSwitchedOff() throws Exception {
    ProcessTracker tracker = open(builder("cgroup").limit(CgroupLimit.MEMORY, false));
    assertThat(new Tasks(using(100), SMALL).startOn(tracker).finish().status().succeeded())
        .isTrue();
    assertThat(await(tracker.caveats()))
        .contains("Memory limits are not enforced: they are not switched on");
  }

  @Test
  void anEmbeddedTrackerLimitsOnlyWhenAsked() throws Exception {
    try (LocalTracker plain = Machine.require(() -> ProcessTrackers.cgroup());
        LocalTracker strict = ProcessTrackers.cgroup(EnumSet.allOf(CgroupLimit.class))) {
      assertThat(new Tasks(using(100), SMALL).startOn(plain).finish().status().succeeded())
          .isTrue();
      assertKilledForMemory(new Tasks(using(100), SMALL).startOn(limiting(strict)), "64 MiB");
    }
  }

  @Test
  void aJobsCgroupHasTheCpuTimeOfItsGrant() throws Exception {
    Tasks tasks = new Tasks(shell("echo $$; exec sleep 600"), Tasks.Job.PLAIN.granted(1, 64));
    String pid = tasks.startOn(limiting(open("cgroup"))).nextLine();
    Path step =
        Path.of(
            Files.readAllLines(files("containers").get(0)).stream()
                .filter(line -> line.startsWith("cpu "))
                .findFirst()
                .orElseThrow()
                .substring(4));
    assertThat(step.resolve("cgroup.procs")).hasContent(pid);
    boolean v2 = step.toString().equals(tasks.container.handle());
    assertThat(step.resolveSibling(v2 ? "cpu.max" : "cpu.cfs_quota_us"))
        .hasContent(v2 ? "100000 100000" : "100000");
    await(tasks.container.signal(Signal.KILL));
    tasks.finish();
    assertThat(step.getParent()).doesNotExist();
  }
}
