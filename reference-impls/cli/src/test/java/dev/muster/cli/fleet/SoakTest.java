package dev.muster.cli.fleet;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/**
 * Kills real daemons and keepers at random while jobs flow. With the property {@code muster.soak}
 * it runs 10,000 jobs through 60 kills and more. A run that fails leaves its directory, with the
 * logs.
 */
@Timeout(value = 1, unit = TimeUnit.HOURS) // The workload itself notices when nothing moves.
@Tag("slow")
class SoakTest {
  private static final boolean FULL = Boolean.getBoolean("muster.soak");
  private static final int JOBS = FULL ? 10_000 : 150;
  private static final int ROUNDS = FULL ? 60 : 2;
  private static final String SETTINGS =
      "EndedJobsKept=20 MaxBatchRequeue=100 SlurmctldTimeout=1\n";

  @TempDir(cleanup = CleanupMode.ON_SUCCESS)
  Path root;

  @Test
  void onSqlite() throws Exception {
    soak("SQLite", SETTINGS);
  }

  @Test
  void onPostgres() throws Exception {
    String server = System.getenv("MUSTER_TEST_POSTGRES");
    Needs.need(server != null, "a JDBC URL in MUSTER_TEST_POSTGRES");
    String schema = "soak_" + UUID.randomUUID().toString().replace("-", "");
    execute(server, "CREATE SCHEMA " + schema);
    try {
      soak(
          "PostgreSQL",
          SETTINGS
              + "StateStoreURL=\""
              + server
              + (server.contains("?") ? "&" : "?")
              + "currentSchema="
              + schema
              + "\"");
    } finally {
      execute(server, "DROP SCHEMA " + schema + " CASCADE");
    }
  }

  private void soak(String database, String settings) throws Exception {
    // No seed could repeat a run, whose course depends on the machine's timing.
    ThreadLocalRandom random = ThreadLocalRandom.current();
    String loopback = "127." + random.nextInt(1, 255) + "." + random.nextInt(255);
    List<String> nodes = FULL ? List.of("n1", "n2", "n3") : List.of("n1", "n2");
    long start = System.nanoTime();
    try (Site site =
        new Site(root, loopback, List.of("head"), nodes, settings, host -> List.of())) {
      for (String host : site.hosts()) {
        site.start(host);
      }
      Workload workload = new Workload(site.scheduler(), root.resolve("work"));
      workload.start(JOBS, 40);
      int kills = 0;
      for (int round = 0; round < ROUNDS; round++) {
        workload.awaitEnded((int) ((round + random.nextDouble(0.1, 0.6)) * JOBS / ROUNDS));
        site.assertWell();
        String bereaved = nodes.get(random.nextInt(nodes.size()));
        Commands.await(bereaved + " has a keeper", () -> !site.keepers(bereaved).isEmpty());
        site.keepers(bereaved).forEach(workload::kill);
        String victim = round % 2 == 0 ? nodes.get(random.nextInt(nodes.size())) : "head";
        // Some rounds strike again, while the first victim recovers.
        for (int left = FULL && random.nextInt(3) == 0 ? 2 : 1; left > 0; left--) {
          site.kill(victim);
          site.start(victim);
          kills++;
          Thread.sleep(left > 1 ? random.nextInt(3000) : 0);
          victim = site.hosts().get(random.nextInt(site.hosts().size()));
        }
      }
      workload.awaitEnded(JOBS);
      Map<String, Integer> requeues = workload.finish();
      assertThat(workload.fates().keySet())
          .containsAll(Arrays.stream(Plan.Fate.values()).map(Enum::name).toList());
      site.assertWell();
      Commands.await("all nodes are idle", site::isIdle);
      System.out.printf(
          "%s: %d jobs, %d daemons and %d keepers killed, %d s, ends %s, requeues %s%n",
          database,
          JOBS,
          kills,
          ROUNDS,
          Duration.ofNanos(System.nanoTime() - start).toSeconds(),
          workload.fates(),
          requeues);
    }
  }

  private static void execute(String server, String sql) throws SQLException {
    try (var connection = DriverManager.getConnection(server);
        var statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }
}
