package dev.muster.netty;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Gives each test an authority, and shows afterwards that closing has ended every thread. */
abstract class NetworkTestBase {
  @TempDir Path dir;
  CertificateAuthority authority;
  End controller;
  final Map<String, InetSocketAddress> directory = new ConcurrentHashMap<>();
  private final Deque<AutoCloseable> toClose = new ArrayDeque<>();

  @BeforeEach
  void createAuthority() throws IOException {
    authority = CertificateAuthority.create(dir.resolve("authority"));
  }

  @AfterEach
  void closeAll() throws Exception {
    while (!toClose.isEmpty()) {
      toClose.pop().close();
    }
    for (Thread thread : networkThreads()) {
      thread.join(End.PATIENCE_SECONDS * 1000L);
    }
    assertThat(networkThreads()).isEmpty();
  }

  static List<Thread> networkThreads() {
    return Thread.getAllStackTraces().keySet().stream()
        .filter(thread -> thread.getName().startsWith("muster-net"))
        .toList();
  }

  <T extends AutoCloseable> T closeLater(T part) {
    toClose.push(part);
    return part;
  }

  End open(NettyTransport.Builder builder) {
    return closeLater(new End(builder));
  }

  NettyTransport.Builder controllerBuilder() {
    return NettyTransport.builder(authority.issueController()).listen(0);
  }

  void startController() {
    controller = open(controllerBuilder());
  }

  NettyTransport.Builder dialling(Credentials credentials) {
    return NettyTransport.builder(credentials)
        .controller(controller.transport.listenAddress())
        .nodeAddresses(name -> Optional.ofNullable(directory.get(name)));
  }

  End node(String name) {
    End node = open(dialling(authority.issueNode(name)).listen(0));
    directory.put(name, node.transport.listenAddress());
    return node;
  }
}
