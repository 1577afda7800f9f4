package dev.muster.netty;

import static java.time.Duration.ofSeconds;

import dev.muster.api.spi.Address;
import dev.muster.api.spi.Transport;
import dev.muster.testkit.TransportContract;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

class NettyContractTest extends TransportContract {
  @TempDir Path dir;

  private final Map<Address, NettyTransport> ends = new ConcurrentHashMap<>();
  private CertificateAuthority authority;
  private InetSocketAddress controller;

  @BeforeEach
  void createAuthority() throws IOException {
    authority = CertificateAuthority.create(dir.resolve("authority"));
  }

  @Override
  protected Transport newTransport(Address self) {
    if (controller == null && ends.containsKey(Address.CONTROLLER)) {
      controller = ends.get(Address.CONTROLLER).listenAddress();
    }
    NettyTransport.Builder builder =
        switch (self.role()) {
          case CONTROLLER ->
              NettyTransport.builder(authority.issueController())
                  .listen(controller == null ? freePort() : controller.getPort());
          case NODE -> dialling(authority.issueNode(self.name())).listen(0);
          case USER -> dialling(authority.issueUser(self.name()));
          case ADMINISTRATOR -> dialling(authority.issueAdministrator(self.name()));
        };
    builder.nodeAddresses(
        name ->
            Optional.ofNullable(ends.get(Address.node(name))).map(NettyTransport::listenAddress));
    ends.put(self, builder.build());
    return ends.get(self);
  }

  @Override
  protected Duration patience() {
    return ofSeconds(End.PATIENCE_SECONDS);
  }

  /** Below the ports of outgoing connections, which could take it while the controller restarts. */
  private static int freePort() {
    for (int tries = 0; tries < 100; tries++) {
      int port = ThreadLocalRandom.current().nextInt(10_000, 20_000);
      try (ServerSocket probe = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
        return probe.getLocalPort();
      } catch (IOException taken) {
        // The next may be free.
      }
    }
    throw new AssertionError("no port is free");
  }

  private NettyTransport.Builder dialling(Credentials credentials) {
    return NettyTransport.builder(credentials).controller(controller);
  }
}
