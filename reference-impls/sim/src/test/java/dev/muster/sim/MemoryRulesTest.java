package dev.muster.sim;

import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.MemoryRules;
import dev.muster.api.Partition;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class MemoryRulesTest extends QueueStory {
  private final List<Long> held = new ArrayList<>();

  private void start(MemoryRules rules, String nodes, long memoryMb) {
    scheduling.memory(rules);
    parts.nodes(nodes, node -> node.cpus(8).memoryMb(memoryMb));
    parts.taskSetup(task -> held.add(task.step().job().memoryMb().orElse(0)));
    start();
  }

  @Test
  void memoryThatIsNotCountedOnlyRulesOutNodesThatAreTooSmall() {
    start(MemoryRules.defaults().counted(false), "node1", 1000);
    JobSpec.Builder large = job(1, 10).memoryPerNodeMb(800);
    assertThat(starts(submit(large), submit(large), submit(large))).containsExactly(0L, 0L, 0L);
    assertThat(held).containsOnly(0L);
    assertUnsatisfiable(job(1, 1).memoryPerNodeMb(1001), "the largest it may use has 1000");
  }

  @Test
  void memoryByTheNodeBringsTheCpusThatGoWithIt() {
    start(MemoryRules.defaults().maxPerCpuMb(1000), "node1", 16_000);
    assertThat(end(submit(job(2, 1).memoryPerNodeMb(4500))).cpusPerNode()).containsExactly(5);
    end(submit(job(2, 1)));
    end(submit(job(3, 1).memoryPerNodeMb(0)));
    assertThat(held).containsExactly(4500L, 2000L, 3000L);
    assertUnsatisfiable(job(1, 1).memoryPerNodeMb(9000), "9 CPUs for its memory (MaxMemPerCPU)");
    assertUnsatisfiable(job(1, 1).memoryPerCpuMb(1001), "the limit is 1000 (MaxMemPerCPU)");
  }

  @Test
  void noJobHoldsMoreOfANodeThanTheLimit() {
    start(MemoryRules.defaults().maxPerNodeMb(3000), "node[1-2]", 16_000);
    assertThat(end(submit(job(4, 1).memoryPerCpuMb(1000))).cpusPerNode()).containsExactly(3, 1);
    end(submit(job(1, 1)));
    end(submit(job(1, 1).memoryPerNodeMb(0)));
    end(submit(job(1, 1).exclusive(true).memoryPerCpuMb(1000)));
    assertThat(held).containsExactly(3000L, 3000L, 3000L, 3000L);
    assertUnsatisfiable(job(1, 1).memoryPerNodeMb(3001), "the limit is 3000 (MaxMemPerNode)");
    assertUnsatisfiable(job(7, 1).memoryPerCpuMb(1000), "room for 6 within 3000 MiB");
  }

  @Test
  void aPartitionsLimitHoldsForQueuedJobsAndAfterARestart() {
    parts.store(new MemoryStore());
    scheduling.partition(Partition.named("p").build());
    start(MemoryRules.defaults(), "node1", 16_000);
    submit(job(8, 10));
    Job queued = submit(job(1, 1).memoryPerNodeMb(5000));
    scheduling.partition(
        Partition.named("p").memory(MemoryRules.defaults().maxPerNodeMb(3000)).build());
    reconfigure();
    restart();
    advanceTo(ofMinutes(20));
    assertThat(info(queued).reason().orElseThrow()).contains("the limit is 3000 (MaxMemPerNode)");
  }
}
