package dev.muster.benchmarks.compare;

import static com.google.common.base.Preconditions.checkState;

import dev.muster.api.Allocation;
import dev.muster.api.JobSpec;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** One job that runs a million steps, with the heap measured on the way. */
final class StepRows {
  private static final int NODES = 16;
  private static final int CPUS = 16;
  private static final int AT_ONCE = NODES * CPUS;

  private StepRows() {}

  static void run(Race race) throws IOException {
    int tenth = race.size(100_000, AT_ONCE);
    try (MeteredCluster cluster = MeteredCluster.durable(NODES, CPUS)) {
      JobSpec whole = JobSpec.allocation().nodes(NODES).build();
      Allocation job = cluster.await(cluster.scheduler().allocate(whole));

      runSteps(cluster, job, tenth);
      double early = MeteredCluster.heapMib();
      cluster.resetMeters();
      runSteps(cluster, job, 9 * tenth);
      double late = MeteredCluster.heapMib();

      String work = String.format(Locale.ROOT, "A durable job of %,d steps", 10 * tenth);
      race.report(work, "Heap after a tenth", early, " MiB");
      race.report("", "Heap at the end", late, " MiB");
      race.report("", "Controller's time per step", cluster.controllerNanos / 9e3 / tenth, " µs");
    }
  }

  private static void runSteps(MeteredCluster cluster, Allocation job, int count) {
    StepSpec step = StepSpec.command("sleep", "1").nodes(1).tasks(1).build();
    for (int left = count; left > 0; left -= AT_ONCE) {
      List<CompletableFuture<StepInfo>> ends =
          Stream.generate(() -> job.run(step)).limit(Math.min(left, AT_ONCE)).toList();
      for (CompletableFuture<StepInfo> end : ends) {
        StepInfo done = cluster.await(end);
        checkState(done.state() == StepState.COMPLETED, "%s", done);
      }
    }
  }
}
