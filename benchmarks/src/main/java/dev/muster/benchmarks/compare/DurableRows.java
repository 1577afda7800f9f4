package dev.muster.benchmarks.compare;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.api.Redirect;
import dev.muster.api.spi.Address;
import dev.muster.core.Agent;
import dev.muster.core.Controller;
import dev.muster.jdbc.JdbcStore;
import dev.muster.local.FunctionTracker;
import dev.muster.local.InProcessNetwork;
import dev.muster.local.SystemClock;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** Jobs that do nothing, on a controller that stores each step of their lives. */
final class DurableRows {
  private DurableRows() {}

  static void run(Race race) throws Exception {
    Path directory = Files.createTempDirectory("muster-durable");
    try {
      run(race, "SQLite", JdbcStore.sqlite(directory));
    } finally {
      MoreFiles.deleteRecursively(directory, RecursiveDeleteOption.ALLOW_INSECURE);
    }
    String url = System.getenv("MUSTER_BENCHMARK_POSTGRES");
    if (url == null) {
      race.run(
          "Durable no-op jobs, PostgreSQL",
          "/s",
          0,
          new Race.Contender("Muster (set MUSTER_BENCHMARK_POSTGRES)", null));
    } else {
      run(race, "PostgreSQL", JdbcStore.postgres(url).build());
    }
  }

  private static void run(Race race, String database, JdbcStore store) throws Exception {
    int count = race.size(20_000, 50);
    InProcessNetwork network = new InProcessNetwork();
    JobSpec spec = JobSpec.function("nothing", new byte[0]).output(Redirect.discard()).build();
    try (store;
        SystemClock clock = new SystemClock();
        FunctionTracker tracker = FunctionTracker.of(Map.of("nothing", call -> new byte[0]));
        Agent agent =
            Agent.builder("node1", clock, network.transport(Address.node("node1")))
                .tracker(tracker)
                .start()) {
      Controller controller =
          Controller.builder(clock, network.transport(Address.CONTROLLER))
              .node(NodeSpec.named("node1").cpus(256).build())
              .store(store)
              .start();
      try {
        race.run(
            "Durable no-op jobs, " + database,
            "/s",
            2,
            new Race.Contender(
                "Muster", () -> Batch.jobsPerSecond(controller.scheduler(), spec, count)));
      } finally {
        controller.stop().join();
      }
    }
  }
}
