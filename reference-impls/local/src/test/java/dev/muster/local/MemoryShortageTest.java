package dev.muster.local;

import static dev.muster.local.CgroupLimitsTest.holding;
import static dev.muster.local.CgroupLimitsTest.limiting;
import static dev.muster.local.CgroupLimitsTest.using;
import static dev.muster.local.Tasks.shell;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.ExitStatus;
import dev.muster.api.Redirect;
import dev.muster.api.Signal;
import dev.muster.spi.proctrack.ProcessTracker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Whom the kernel kills when the node itself runs short, and what is then said. */
class MemoryShortageTest extends SpoolTestBase {
  private static final Tasks.Job GRANTED = Tasks.Job.PLAIN.granted(1, 128).restarts(1);

  /** A limit on the spool's whole tree stands for the size of the machine. */
  private ProcessTracker nodeOf(long mb) throws IOException {
    ProcessTracker tracker = limiting(open("cgroup"));
    for (Path link : files("cgroups")) {
      writeIfPresent(link.resolve("memory.max"), mb);
      writeIfPresent(link.resolve("memory.swap.max"), 0);
      writeIfPresent(link.resolve("memory.limit_in_bytes"), mb);
      writeIfPresent(link.resolve("memory.memsw.limit_in_bytes"), mb);
    }
    return tracker;
  }

  private static void writeIfPresent(Path file, long mb) throws IOException {
    if (Files.exists(file)) {
      Files.writeString(file, Long.toString(mb << 20));
    }
  }

  @Test
  void theJobThatAskedForNothingGoesBeforeALargerOneWithinItsGrant() throws Exception {
    ProcessTracker tracker = nodeOf(128);
    Tasks neighbour = new Tasks(holding(96), GRANTED).startOn(tracker);
    neighbour.nextLine();
    Tasks greedy = new Tasks(using(48)).startOn(tracker).finish();
    assertThat(greedy.status()).isEqualTo(ExitStatus.signalled(Signal.KILL));
    assertThat(greedy.outOfMemory).singleElement().asString().contains("the job asked for none");
    assertThat(neighbour.kill().outOfMemory).isEmpty();
    assertThat(neighbour.failures).isEmpty();
  }

  @Test
  void aJobThatIsKilledWithinItsGrantIsNotBlamed() throws Exception {
    Tasks victim = new Tasks(using(96), GRANTED).startOn(nodeOf(64)).finish();
    assertThat(victim.status()).isEqualTo(ExitStatus.signalled(Signal.KILL));
    assertThat(victim.outOfMemory).isEmpty();
    assertThat(victim.failures).singleElement().asString().contains("was within its 128 MiB");
  }

  @ParameterizedTest
  @ValueSource(strings = {"cgroup", "pgid"})
  void evenAChildThatIsForkedAtOnceIsMarkedAsTheFirstVictim(String name) throws Exception {
    ProcessTracker tracker = open(name);
    String own = Files.readString(Path.of("/proc/self/oom_score_adj")).strip();
    assertThat(scoreOfAChild(tracker, Tasks.Job.PLAIN)).isEqualTo("1000");
    assertThat(scoreOfAChild(tracker, GRANTED)).isEqualTo(own.startsWith("-") ? "0" : own);
    assertThat(Path.of("/proc/" + keeper() + "/oom_score_adj")).hasContent(own);
  }

  private static String scoreOfAChild(ProcessTracker tracker, Tasks.Job job) {
    Tasks tasks =
        new Tasks(shell("(read _; cat /proc/self/oom_score_adj); :").input(Redirect.stream()), job);
    tasks.startOn(tracker).container.closeInput();
    return tasks.finish().stdout().strip();
  }
}
