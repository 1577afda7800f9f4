package dev.muster.cli;

import static dev.muster.cli.TestCluster.await;
import static dev.muster.cli.TestCluster.succeed;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.muster.api.spi.Address;
import dev.muster.api.spi.Address.Role;
import dev.muster.netty.Credentials;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Instant;
import java.util.UUID;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Daemons in the foreground, as on real hosts, each with a loopback address of its own. */
@Tag("slow")
class StandbyTest {
  private final String schema = "cli_" + UUID.randomUUID().toString().replace("-", "");
  private final String server = System.getenv("MUSTER_TEST_POSTGRES");

  @TempDir Path home;

  @Test
  void aStandbyTakesOverAndTheDeposedControllerStandsByInTurn() throws Exception {
    assumeTrue(
        server != null || "true".equals(System.getenv("CI")),
        "needs a JDBC URL in MUSTER_TEST_POSTGRES");
    sql("CREATE SCHEMA " + schema);
    TestCluster first = host("first");
    TestCluster second = host("second");
    String conf =
        """
        SlurmctldHost=head1(127.0.0.1) SlurmctldHost=head2(127.0.0.2) SlurmctldPort=%d
        StateStoreURL="%s" SlurmctldTimeout=2
        MaxNodeCount=1 SlurmdPort=%d ProctrackType=proctrack/pgid
        NodeSet=smalls Feature=small
        PartitionName=work Nodes=smalls
        """
            .formatted(
                freePort(),
                server + (server.contains("?") ? "&" : "?") + "currentSchema=" + schema,
                freePort());
    first.configure(conf);
    second.configure(conf);
    succeed("cert", "init", "--dir", first.root().toString());
    succeed("cert", "node", "localhost", "--dir", first.root().toString());
    OldKeys.save(
        first,
        Role.CONTROLLER,
        Address.CONTROLLER.name(),
        second.root().resolve("keys/controller.pem"));
    String ann = succeed("cert", "user", "ann", "--dir", first.root().toString());

    try (Muster head1 = Muster.start(home, first.words("controller", "--name=head1"));
        Muster agent =
            Muster.start(
                home,
                first.words(
                    "agent", "--name=localhost", "--register", "--cpus=3", "--features=small"))) {
      head1.awaitError("Leading at 127.0.0.1");
      try (Muster head2 = Muster.start(home, second.words("controller", "--name=head2"))) {
        first.awaitIdle("localhost");
        assertThat(first.node("localhost").get("cpus").intValue()).isEqualTo(3);
        String id =
            first.ok(
                "submit",
                "-D",
                home.toString(),
                "--wrap",
                "echo ran >>marks; until [ -e go ]; do sleep 0.05; done");
        await("the job runs", () -> Files.exists(home.resolve("marks")));
        head2.awaitError("Waiting for the lease");
        head2.awaitError("This controller needs a new key");
        succeed("cert", "revoke", ann, "--dir", first.root().toString());

        head1.signal("STOP");
        head2.awaitError("Leading at 127.0.0.2");
        head1.signal("CONT");
        head1.awaitError("Waiting for the lease");
        Files.createFile(home.resolve("go"));
        assertThat(first.awaitJob(id, "COMPLETED").get("restarts").intValue()).isZero();
        assertThat(home.resolve("marks")).hasContent("ran");
        assertThat(first.run("queue", "--patience=30", "--credentials", ann).err())
            .contains("has been revoked");

        head2.signal("TERM");
        assertThat(head2.finish().status()).isZero();
        first.ok("reconfigure", "--patience=30");
        assertThat(first.node("localhost").isMissingNode())
            .as("a node that the file never had stays")
            .isFalse();
        first.ok("retire", "localhost");
        assertThat(first.json("nodes")).isEmpty();
      }
    } finally {
      sql("DROP SCHEMA " + schema + " CASCADE");
    }
  }

  @Test
  void aStandbyIsRefusedWithoutADatabaseToShare() throws Exception {
    TestCluster cluster = host("only");
    cluster.configure("SlurmctldHost=head1(127.0.0.1) SlurmctldHost=head2(127.0.0.2)");

    Muster.Result result = Muster.run(home, cluster.words("controller", "--name=head2"));
    assertThat(result.status()).isEqualTo(2);
    assertThat(result.err()).contains("a standby needs a StateStoreURL");
  }

  @Test
  void aControllerWithAnExpiredKeyStopsBeforeItWaitsForTheStore() throws Exception {
    TestCluster cluster = host("late");
    cluster.configure("SlurmctldHost=head1(127.0.0.1) SlurmctldPort=" + freePort());
    String directory = "--dir=" + cluster.root();
    succeed("cert", "init", directory);
    Path key = Path.of(succeed("cert", "controller", "--replace", "--valid=1s", directory));
    await("it has expired", () -> Instant.now().isAfter(Credentials.load(key).expiry()));

    Muster.Result result = Muster.run(home, cluster.words("controller", "--name=head1"));
    assertThat(result.status()).isEqualTo(2);
    assertThat(result.err()).contains(key + " expired at");
  }

  private TestCluster host(String name) throws IOException {
    return new TestCluster(Files.createDirectory(home.resolve(name)));
  }

  static int freePort() throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    }
  }

  private void sql(String command) throws SQLException {
    try (Connection connection = DriverManager.getConnection(server);
        Statement statement = connection.createStatement()) {
      statement.execute(command);
    }
  }
}
