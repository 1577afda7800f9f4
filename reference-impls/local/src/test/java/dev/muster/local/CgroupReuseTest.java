package dev.muster.local;

import static dev.muster.local.CgroupLimitsTest.limiting;
import static dev.muster.local.CgroupLimitsTest.using;
import static dev.muster.local.Machine.await;
import static dev.muster.local.Machine.eventually;
import static dev.muster.local.Tasks.command;
import static dev.muster.local.Tasks.shell;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.muster.api.Redirect;
import dev.muster.api.StepSpec;
import dev.muster.spi.proctrack.ProcessTracker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Cgroups that serve one short job after another, where the controllers are of version 1. */
class CgroupReuseTest extends SpoolTestBase {
  private static final Tasks.Job JOB = Tasks.Job.PLAIN.granted(1, 64);

  /** More jobs than a spare has to wait for. */
  private static final int ROUND = 70;

  private ProcessTracker tracker;
  private final Set<Object> inodes = new HashSet<>();

  /** Whether the memory cgroup of the last job had served before. */
  private boolean reused;

  private Path memory;
  private Object inode;

  /** Whether its cgroup of version 2 had. */
  private boolean trackedBefore;

  private volatile Map<Integer, Path> gpus = Map.of();

  /** The tracker keeps its spares however slowly the jobs come. */
  @BeforeEach
  void runJobsUntilCgroupsServeAgain() throws Exception {
    assumeTrue(Files.exists(Path.of("/sys/fs/cgroup/unified/cgroup.procs")), "both versions");
    tracker =
        limiting(open(builder("cgroup").gpus(() -> gpus).reuseCgroupsAt(1, Duration.ofDays(1))));
    for (int i = 0; i < 10 * ROUND && !reused; i++) {
      run(command("true"));
    }
    Machine.require(reused, "Linux 5.14");
  }

  private Tasks start(StepSpec.Builder spec, Tasks.Job job) throws IOException {
    Tasks tasks = new Tasks(spec, job).startOn(tracker);
    String handle = tasks.container.handle();
    String name = handle.substring(Math.max(handle.lastIndexOf('/'), handle.lastIndexOf('=')) + 1);
    trackedBefore = false;
    for (String line : Files.readAllLines(directory.resolve("containers").resolve(name))) {
      trackedBefore |= line.startsWith("spent ");
      if (line.startsWith("memory ")) {
        memory = Path.of(line.substring("memory ".length()));
        inode = Files.getAttribute(memory, "unix:ino");
        reused = !inodes.add(inode);
      }
    }
    return tasks;
  }

  /**
   * A spare of version 2 that has counted much CPU time is replaced. This leaves one that has not.
   */
  private void leaveAYoungSpare() throws Exception {
    start(command("true"), JOB).kill();
    eventually("a job leaves its cgroup empty", () -> run(command("true")).saidEmpty);
  }

  private static Path trackingOf(Tasks tasks) {
    String handle = tasks.container.handle();
    return Path.of(handle.substring(0, handle.lastIndexOf('=')));
  }

  private Tasks run(StepSpec.Builder spec) throws IOException {
    return end(start(spec.output(Redirect.discard()), JOB));
  }

  /** An agent kills nothing in a container that has said that it is empty. */
  private static Tasks end(Tasks tasks) {
    tasks.status();
    if (!tasks.saidEmpty) {
      return tasks.finish();
    }
    await(tasks.container.destroy());
    return tasks;
  }

  private List<Path> spares() throws IOException {
    List<Path> spares = new ArrayList<>();
    for (Path link : files("cgroups")) {
      try (Stream<Path> cgroups = Files.list(Files.readSymbolicLink(link))) {
        cgroups.filter(each -> each.toString().contains("/reused-")).forEach(spares::add);
      }
    }
    return spares;
  }

  @Test
  void aJobIsChargedWithNothingOfAnEarlierOne() throws Exception {
    Path kept = Path.of("/dev/shm", dir.getFileName().toString());
    try {
      run(command("dd", "if=/dev/zero", "of=" + kept, "count=1", "bs=8M"));
      assertThat(run(using(100)).outOfMemory).singleElement().asString().contains("is 64 MiB");
      Tasks large = run(using(40));
      assertThat(large.measured.usage().peakMemoryBytes().orElseThrow()).isGreaterThan(40L << 20);
      Duration all = Duration.ZERO;
      for (int i = 0; i < 2 * ROUND; i++) {
        Tasks last = run(command("true"));
        assertThat(last.outOfMemory).isEmpty();
        assertThat(last.measured.usage().peakMemoryBytes().orElseThrow()).isLessThan(4L << 20);
        assertThat(last.measured.jobPeakMemoryBytes()).isLessThan(4L << 20);
        all =
            all.plus(last.measured.usage().cpuTime().orElseThrow())
                .minus(last.usage.cpuTime().orElseThrow());
      }
      assertThat(all)
          .as("the cgroups' CPU time beyond the tasks'")
          .isLessThan(Duration.ofMillis(2 * ROUND));
    } finally {
      Files.deleteIfExists(kept);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "echo 8M >memory.limit_in_bytes",
        "echo 1 >memory.oom_control",
        "echo 1 >../memory.oom_control",
        "mkdir own"
      })
  void aCgroupThatItsJobHasChangedServesNoOther(String deed) throws Exception {
    Tasks tasks = start(shell("read c; cd \"$c\"; " + deed).input(Redirect.stream()), JOB);
    Object changed = inode;
    await(tasks.container.write((memory + "\n").getBytes(UTF_8)));
    assertThat(end(tasks).status().succeeded()).isTrue();

    for (int i = 0; i < ROUND; i++) {
      run(command("true"));
      assertThat(inode).isNotEqualTo(changed);
    }
  }

  @Test
  void aJobWithAnotherGrantHasItsOwnLimitsAndSharesThemWithItsNextStep() throws Exception {
    Tasks.Job other = Tasks.Job.PLAIN.granted(2, 32);
    Tasks holder = start(CgroupLimitsTest.holding(8), other);
    holder.nextLine();
    assertThat(end(start(command("true"), other.step(1))).status().succeeded()).isTrue();

    assertThat(end(start(using(28), other.step(2))).outOfMemory)
        .singleElement()
        .asString()
        .contains("is 32 MiB");
    holder.kill();
  }

  @Test
  void theStepsOfAJobInAUsedCgroupShareItsLimit() throws Exception {
    Tasks holder = start(CgroupLimitsTest.holding(24), JOB);
    holder.nextLine();
    assertThat(end(start(command("true"), JOB.step(1))).status().succeeded()).isTrue();

    assertThat(end(start(using(48), JOB.step(2))).outOfMemory)
        .singleElement()
        .asString()
        .contains("is 64 MiB");
    holder.kill();
  }

  @Test
  void theNextAgentCountsOnlyTheStepsOwnTime() throws Exception {
    leaveAYoungSpare();
    Tasks first = start(shell(SLEEPER), JOB);
    assertThat(trackedBefore).isTrue();
    String pid = first.nextLine();
    String handle = first.container.handle();
    Path tracking = trackingOf(first);
    close();
    for (Path link : files("cgroups")) {
      Files.createDirectories(
          Files.readSymbolicLink(link).resolve("reused-by-an-agent/reused-that-died"));
    }

    Tasks again = new Tasks(shell(SLEEPER), JOB);
    assertThat(again.recoverOn(open("cgroup"), handle)).isTrue();

    assertThat(spares()).containsExactly(tracking);
    Duration own = await(again.container.usage()).usage().cpuTime().orElseThrow();
    long ever =
        Long.parseLong(Files.readAllLines(tracking.resolve("cpu.stat")).get(0).split(" ", -1)[1]);
    assertThat(own.toNanos() / 1000).isPositive().isLessThan(ever - 100);
    again.kill();
    assertThat(Machine.isRunning(pid)).isFalse();
  }

  @Test
  void aUsedCgroupIsFencedLikeANewOneAndItsFenceHoldsNoOtherJob() throws Exception {
    Machine.require(Machine.isRoot(), "root");
    Path gpu = dir.resolve("nvidia0"); // Its major number has no driver.
    assertThat(run(List.of("mknod", gpu.toString(), "c", "60", "0")).waitFor()).isZero();
    StepSpec.Builder look = shell("LC_ALL=C cat " + gpu + " 2>&1");
    leaveAYoungSpare();

    gpus = Map.of(0, gpu);
    Tasks fenced = start(look, JOB);
    assertThat(trackedBefore).isTrue();
    assertThat(fenced.nextLine()).contains("not permitted");
    assertThat(trackingOf(end(fenced))).doesNotExist();

    gpus = Map.of();
    Tasks free = start(look, JOB);
    assertThat(free.nextLine()).contains("No such device");
    end(free);
  }

  @Test
  void sparesGoWhenJobsStopComing() throws Exception {
    tracker = open(builder("cgroup").reuseCgroupsAt(1, Duration.ofSeconds(1)));
    eventually(
        "there are spares",
        () -> {
          run(command("true"));
          return !spares().isEmpty();
        });
    eventually("no spare is left", () -> spares().isEmpty());
    assertThat(run(command("true")).container.handle()).doesNotContain("reused");
  }
}
