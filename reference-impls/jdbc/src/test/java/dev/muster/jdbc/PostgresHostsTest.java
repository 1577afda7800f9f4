package dev.muster.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.spi.JournalEntry;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import javax.net.SocketFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Which server a store believes, and which it writes to. The test starts a primary that has a
 * certificate for {@code db.test}, and a replica that has no TLS.
 */
@Tag("slow")
class PostgresHostsTest {
  private static final String PROGRAMS = "$(ls -d /usr/lib/postgresql/*/bin | sort -V | tail -n 1)";

  @TempDir static Path temp;
  private static int primary;
  private static int replica;

  @BeforeAll
  static void start() throws Exception {
    Files.setPosixFilePermissions(temp, PosixFilePermissions.fromString("rwxrwxrwx"));
    Needs.need(
        shell("command -v openssl && test -x $bin/initdb").isEmpty(),
        "openssl and Debian's postgresql package");
    try (ServerSocket first = listener();
        ServerSocket second = listener()) {
      primary = first.getLocalPort();
      replica = second.getLocalPort();
    }
    String script =
        """
        for name in server stranger; do
          openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \\
            -subj /CN=db.test -addext subjectAltName=DNS:db.test -keyout $name.key -out $name.crt
        done
        $bin/initdb -D primary -U muster -A trust -E UTF8 --locale=C --no-sync
        echo "listen_addresses = '127.0.0.1'" >>primary/postgresql.conf
        echo "unix_socket_directories = ''" >>primary/postgresql.conf
        cp -a primary replica
        touch replica/standby.signal
        install -m 600 server.key server.crt primary
        $bin/pg_ctl -w -D primary -l primary.log -o '-p %d -c ssl=on' start
        $bin/pg_ctl -w -D replica -l replica.log -o '-p %d' start
        """;
    assertThat(shell(script.formatted(primary, replica))).isEmpty();
  }

  @AfterAll
  static void stop() throws Exception {
    String script =
        """
        for server in primary replica; do
          if [ -e $server/postmaster.pid ]; then $bin/pg_ctl -D $server -m immediate stop; fi
        done
        """;
    if (primary != 0) {
      assertThat(shell(script)).isEmpty();
    }
  }

  @Test
  void ofSeveralHostsThePrimaryIsTakenWhereverItIsListed() throws IOException {
    append("//127.0.0.1:%d,localhost:%d/postgres?user=muster".formatted(replica, primary));
  }

  @Test
  void aServerOnAnotherHostIsBelievedIfItsCertificateFits() throws IOException {
    append(remote("db.test", primary) + trusting("server.crt"));
  }

  @Test
  void aServerOnAnotherHostIsRefusedOtherwise() {
    assertRefused(remote("db.test", replica) + trusting("server.crt"), "does not support SSL");
    assertRefused(remote("db.test", primary) + trusting("stranger.crt"), "SSL error");
    assertRefused(remote("other.test", primary) + trusting("server.crt"), "could not be verified");
    assertRefused(remote("db.test", primary) + trusting("missing.crt"), "missing.crt");
    assertRefused(remote("127.0.0.1.test", replica), "does not support SSL");
    assertRefused(remote("localhost:" + replica + ",db.test", replica), "does not support SSL");
  }

  @ParameterizedTest
  @ValueSource(strings = {"&sslmode=disable", "&sslmode=require", "&ssl=false"})
  void theUrlMaySayOtherwise(String parameter) throws IOException {
    append(remote("other.test", primary) + parameter);
  }

  @Test
  void aDatabaseThatCannotHoldEveryNameIsRefused() throws Exception {
    String create = "$bin/createdb -h 127.0.0.1 -p %d -U muster -T template0 -E LATIN1 latin";
    assertThat(shell(create.formatted(primary))).isEmpty();

    assertThatThrownBy(() -> append("//127.0.0.1:" + primary + "/latin?user=muster"))
        .hasMessageContainingAll("has the encoding LATIN1", "UTF8");
  }

  private static void assertRefused(String url, String cause) {
    assertThatThrownBy(() -> append(url))
        .isInstanceOf(IOException.class)
        .hasMessageContainingAll(cause, "must show a TLS certificate for its name", "sslmode");
  }

  private static String remote(String host, int port) {
    return "//%s:%d/postgres?user=muster&socketFactory=%s&socketFactoryArg=%d"
        .formatted(host, port, ToLoopback.class.getName(), port);
  }

  private static String trusting(String file) {
    return "&sslrootcert=" + temp.resolve(file);
  }

  private static void append(String url) throws IOException {
    try (JdbcStore store = JdbcStore.postgres("jdbc:postgresql:" + url).build()) {
      List<JournalEntry> entries = new ArrayList<>();
      store.open(entries::add);
      store.append(JournalEntry.of(entries.size() + 1, 1, new byte[] {1}));
    }
  }

  private static ServerSocket listener() throws IOException {
    return new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
  }

  /** Returns what the script printed if it failed. The server refuses to run as root. */
  private static String shell(String script) throws Exception {
    List<String> command = new ArrayList<>();
    if (System.getProperty("user.name").equals("root")) {
      command.addAll(List.of("runuser", "-u", "postgres", "--"));
    }
    command.addAll(List.of("sh", "-ec", "bin=" + PROGRAMS + "\n" + script));
    Process process =
        new ProcessBuilder(command).directory(temp.toFile()).redirectErrorStream(true).start();
    String said = new String(process.getInputStream().readAllBytes(), UTF_8);
    return process.waitFor() == 0 ? "" : "failed: " + said;
  }

  /** Gives the driver a socket that is already connected, so that it looks no name up. */
  public static final class ToLoopback extends SocketFactory {
    private final int port;

    public ToLoopback(String port) {
      this.port = Integer.parseInt(port);
    }

    @Override
    public Socket createSocket() throws IOException {
      return new Socket(InetAddress.getLoopbackAddress(), port);
    }

    @Override
    public Socket createSocket(String host, int unused) throws IOException {
      return createSocket();
    }

    @Override
    public Socket createSocket(String host, int unused, InetAddress from, int fromPort)
        throws IOException {
      return createSocket();
    }

    @Override
    public Socket createSocket(InetAddress host, int unused) throws IOException {
      return createSocket();
    }

    @Override
    public Socket createSocket(InetAddress host, int unused, InetAddress from, int fromPort)
        throws IOException {
      return createSocket();
    }
  }
}
