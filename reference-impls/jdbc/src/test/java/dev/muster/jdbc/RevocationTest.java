package dev.muster.jdbc;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.NodeSpec;
import dev.muster.api.Revocation;
import dev.muster.api.SchedulerException;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.Packet;
import dev.muster.api.spi.Transport;
import dev.muster.core.Agent;
import dev.muster.core.Client;
import dev.muster.core.Controller;
import dev.muster.local.FunctionTracker;
import dev.muster.local.SystemClock;
import dev.muster.netty.CertificateAuthority;
import dev.muster.netty.Credentials;
import dev.muster.netty.NettyTransport;
import dev.muster.sim.SimulatedCluster;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Revoking keys from Java, with a real controller, agent, store and network. */
class RevocationTest {
  @TempDir Path temp;
  private final Deque<AutoCloseable> toClose = new ArrayDeque<>();
  private final SystemClock clock = closeLater(new SystemClock());
  private final Semaphore configured = new Semaphore(0);
  private CertificateAuthority authority;
  private JdbcStore store;
  private Controller controller;
  private InetSocketAddress hub;

  @BeforeEach
  void start() throws IOException {
    authority = CertificateAuthority.create(temp.resolve("authority"));
    startController();
  }

  @AfterEach
  void closeAll() throws Exception {
    while (!toClose.isEmpty()) {
      toClose.pop().close();
    }
  }

  @Test
  void theControllerAndItsAgentsRefuseTheKeyAlsoAfterTheirRestarts() throws Exception {
    Credentials ann = authority.issueUser("ann");
    Credentials bob = authority.issueUser("bob");
    JdbcStore journal = closeLater(JdbcStore.sqlite(temp.resolve("agent")));
    NettyTransport spoke = spoke();
    Agent agent = startAgent(spoke, journal);
    configured.acquire();
    assertThat(answerTo(ann, hub)).isEqualTo("welcome");

    Client administrator = client(authority.issueAdministrator("root"));
    administrator.scheduler().revoke(List.of(ann.revocation())).get(1, MINUTES);
    configured.acquire();
    assertThat(answerTo(ann, hub)).contains("has been revoked");
    assertThat(answerTo(bob, hub)).isEqualTo("welcome");
    assertThat(isLetIn(ann, spoke)).isFalse();
    assertThat(isLetIn(bob, spoke)).isTrue();

    // The next agent has no controller to tell it.
    agent.detach().get(1, MINUTES);
    journal.close();
    controller.stop().get(1, MINUTES);
    store.close();
    spoke = spoke();
    startAgent(spoke, closeLater(JdbcStore.sqlite(temp.resolve("agent"))));
    assertThat(isLetIn(ann, spoke)).isFalse();

    startController();
    assertThat(answerTo(ann, hub)).contains("has been revoked");
  }

  @Test
  void anEarlierRevocationDoesNotUndoALaterOne() throws Exception {
    Credentials ann = authority.issueUser("ann");
    controller.scheduler().revoke(List.of(ann.revocation())).get(1, MINUTES);
    Instant before = Instant.now().minus(Duration.ofHours(1));
    controller.scheduler().revoke(List.of(Revocation.ofPerson("ann", before))).get(1, MINUTES);

    assertThat(answerTo(ann, hub)).contains("has been revoked");
  }

  @Test
  void aRequestThatIsRefusedRevokesNothing() throws Exception {
    Credentials bob = authority.issueUser("bob");
    Revocation ofBob = bob.revocation();
    Revocation ofFutureKeys = Revocation.ofPerson("ann", Instant.now().plus(Duration.ofDays(2)));
    List<Revocation> tooMany =
        IntStream.rangeClosed(0, 10_000)
            .mapToObj(i -> i == 0 ? ofBob : Revocation.ofNode("n" + i, Instant.now()))
            .toList();

    assertThatThrownBy(client(authority.issueUser("ann")).scheduler().revoke(List.of(ofBob))::join)
        .hasMessageContaining("may not");
    assertThatThrownBy(controller.scheduler().revoke(List.of(ofBob, ofFutureKeys))::join)
        .hasMessageContaining("more than a day ahead");
    assertThatThrownBy(controller.scheduler().revoke(tooMany)::join)
        .hasMessageContaining("at most 10000 holders");
    assertThat(answerTo(bob, hub)).isEqualTo("welcome");
  }

  @Test
  void aTransportWithoutKeysDoesNotPretend() {
    try (SimulatedCluster cluster = SimulatedCluster.builder().start()) {
      List<Revocation> ann = List.of(Revocation.ofPerson("ann", cluster.clock().wall()));

      assertThatThrownBy(() -> cluster.await(cluster.scheduler().revoke(ann)))
          .isInstanceOf(SchedulerException.class)
          .hasMessageContaining("transport cannot revoke keys");
    }
  }

  private void startController() {
    store = closeLater(JdbcStore.sqlite(temp.resolve("controller")));
    NettyTransport transport =
        NettyTransport.builder(authority.issueController()).listen(0).build();
    controller =
        closeLater(
            Controller.builder(clock, transport)
                .node(NodeSpec.named("node1").build())
                .store(store)
                .start());
    hub = transport.listenAddress();
  }

  private NettyTransport spoke() {
    return NettyTransport.builder(authority.issueNode("node1")).listen(0).controller(hub).build();
  }

  private Agent startAgent(NettyTransport transport, JdbcStore journal) {
    return closeLater(
        Agent.builder("node1", clock, transport)
            .bootId("boot")
            .store(journal)
            .tracker(closeLater(FunctionTracker.of(Map.of())))
            .onConfigured(configured::release)
            .start());
  }

  private Client client(Credentials key) {
    return closeLater(
        Client.builder(clock, NettyTransport.builder(key).controller(hub).build()).start());
  }

  /** Either "welcome", or why the dial failed. */
  private static String answerTo(Credentials key, InetSocketAddress controller) throws Exception {
    CompletableFuture<String> answer = new CompletableFuture<>();
    try (NettyTransport transport =
        NettyTransport.builder(key)
            .controller(controller)
            .onControllerUnreachable((address, cause) -> answer.complete(cause))
            .build()) {
      transport.open(onReachable(Address.CONTROLLER, () -> answer.complete("welcome")));
      return answer.get(1, MINUTES);
    }
  }

  /** A transport dials a node a second time only after the first dial has failed. */
  private boolean isLetIn(Credentials key, NettyTransport node) throws Exception {
    CompletableFuture<Boolean> answer = new CompletableFuture<>();
    Semaphore dials = new Semaphore(1);
    try (NettyTransport transport =
        NettyTransport.builder(key)
            .controller(hub)
            .nodeAddresses(
                name -> {
                  if (!dials.tryAcquire()) {
                    answer.complete(false);
                  }
                  return Optional.of(node.listenAddress());
                })
            .build()) {
      transport.open(onReachable(node.address(), () -> answer.complete(true)));
      while (!answer.isDone()) {
        transport.send(Packet.of(node.address(), Packet.Lane.BULK, new byte[0]));
        Thread.sleep(20);
      }
      return answer.get();
    }
  }

  private static Transport.Receiver onReachable(Address wanted, Runnable action) {
    return new Transport.Receiver() {
      @Override
      public boolean receive(Packet packet) {
        return true;
      }

      @Override
      public void reachable(Address peer) {
        if (peer.equals(wanted)) {
          action.run();
        }
      }
    };
  }

  private <T extends AutoCloseable> T closeLater(T part) {
    toClose.push(part);
    return part;
  }
}
