package dev.muster.benchmarks.compare;

import static java.util.Objects.requireNonNullElse;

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
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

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
    Optional<Path> programs = postgresPrograms();
    if (programs.isEmpty()) {
      race.run("Durable no-op jobs, PostgreSQL", "/s", 0, new Race.Contender("Muster", null));
      return;
    }
    try (Server postgres =
        new Server(List.of(), "postgres.sh", programs.get().toString(), freePort())) {
      run(race, "PostgreSQL", JdbcStore.postgres(postgres.address).build());
    }
  }

  /** The server's directory: where Debian has it, or else on the PATH. */
  private static Optional<Path> postgresPrograms() {
    File[] versions = requireNonNullElse(new File("/usr/lib/postgresql").listFiles(), new File[0]);
    return Stream.concat(
            Stream.of(versions).sorted(Comparator.reverseOrder()).map(version -> version + "/bin"),
            Stream.of(requireNonNullElse(System.getenv("PATH"), "").split(":", -1)))
        .map(directory -> Path.of(directory).toAbsolutePath())
        .filter(directory -> Files.isExecutable(directory.resolve("initdb")))
        .findFirst();
  }

  private static String freePort() throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return Integer.toString(socket.getLocalPort());
    }
  }

  private static void run(Race race, String database, JdbcStore store) throws Exception {
    int count = race.size(20_000, 50);
    InProcessNetwork network = new InProcessNetwork();
    Supplier<JobSpec> spec =
        () -> JobSpec.function("nothing", new byte[0]).output(Redirect.discard()).build();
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
