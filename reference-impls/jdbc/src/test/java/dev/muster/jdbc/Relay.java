package dev.muster.jdbc;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** A loopback relay to the test's PostgreSQL server that can lose traffic, as a network does. */
final class Relay implements AutoCloseable {
  enum Fault {
    NONE,
    LOSE_ANSWERS,
    LOSE_ALL,
    /** Hangs up on everyone, as a server that has stopped. */
    GONE,
    /** Cuts the network between an append's execution and the message that commits it. */
    CUT_BEFORE_COMMIT
  }

  /** The size of the message that ends a statement's own transaction. */
  private static final int SYNC_BYTES = 5;

  volatile Fault fault = Fault.NONE;

  /** Whether clients are told another number than that of their server process. */
  volatile boolean posesAsPooler;

  private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final List<Socket> sockets = new CopyOnWriteArrayList<>();
  private final String url;

  Relay(String target) throws IOException {
    var server = org.postgresql.Driver.parseURL(target, null);
    String host = server.getProperty("PGHOST");
    int port = Integer.parseInt(server.getProperty("PGPORT"));
    url =
        target.replaceFirst("//[^/]*/", "//localhost:" + listener.getLocalPort() + "/")
            + "&sslmode=disable";
    start(
        () -> {
          while (true) {
            Socket client = listener.accept();
            sockets.add(client);
            if (fault == Fault.GONE) {
              client.close();
              continue;
            }
            Socket backend = new Socket(host, port);
            sockets.add(backend);
            start(() -> pump(client, backend, true));
            start(() -> pump(backend, client, false));
          }
        });
  }

  String url() {
    return url;
  }

  void goAway() throws IOException {
    fault = Fault.GONE;
    for (Socket socket : sockets) {
      socket.close();
    }
  }

  private void pump(Socket from, Socket to, boolean toServer) throws IOException {
    byte[] buffer = new byte[1 << 16];
    for (int n; (n = from.getInputStream().read(buffer)) > 0; ) {
      Fault now = fault;
      if (now == Fault.LOSE_ALL || (now == Fault.LOSE_ANSWERS && !toServer)) {
        continue;
      }
      String text = now == Fault.CUT_BEFORE_COMMIT ? new String(buffer, 0, n, ISO_8859_1) : "";
      if (text.contains("INSERT INTO muster_journal")) {
        fault = Fault.LOSE_ALL;
        n -= SYNC_BYTES;
      }
      if (posesAsPooler && !toServer) {
        int keyData = new String(buffer, 0, n, ISO_8859_1).indexOf("K\0\0\0\f");
        if (keyData >= 0) {
          buffer[keyData + 5] ^= 0x40;
        }
      }
      to.getOutputStream().write(buffer, 0, n);
    }
  }

  private interface Work {
    void run() throws IOException;
  }

  private static void start(Work work) {
    var thread =
        new Thread(
            () -> {
              try {
                work.run();
              } catch (IOException e) {
                // One side has hung up. The other is not told, as in a partition.
              }
            });
    thread.setDaemon(true);
    thread.start();
  }

  @Override
  public void close() throws IOException {
    listener.close();
    goAway();
  }
}
