package dev.muster.jdbc;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.ClusterConfig;
import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeSpec;
import dev.muster.api.Redirect;
import dev.muster.api.spi.Clock;
import dev.muster.core.Agent;
import dev.muster.core.Controller;
import dev.muster.local.LocalTracker;
import dev.muster.local.ProcessTrackers;
import dev.muster.local.SystemClock;
import dev.muster.netty.CertificateAuthority;
import dev.muster.netty.NettyTransport;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Two hosts, each of which stands by again whenever it is deposed, with a real agent and network.
 */
@Tag("slow")
class FailoverTest {
  @TempDir Path temp;
  private final BlockingQueue<Controller> leaders = new LinkedBlockingQueue<>();

  @Test
  void aDeposedControllerStepsDownEveryTimeThoughItIsIdle() throws Exception {
    CertificateAuthority authority = CertificateAuthority.create(temp.resolve("authority"));
    InetSocketAddress[] addresses = {freePort(), freePort()};
    ExecutorService hosts = Executors.newCachedThreadPool();
    try (Schema schema = new Schema();
        SystemClock clock = new SystemClock();
        LocalTracker tracker = ProcessTrackers.automatic()) {
      for (InetSocketAddress address : addresses) {
        var unused =
            hosts.submit(
                () ->
                    host(
                        schema,
                        clock,
                        NettyTransport.builder(authority.issueController()).listen(address)));
      }
      NettyTransport link =
          NettyTransport.builder(authority.issueNode("node1"))
              .listen(0)
              .controller(addresses[0], addresses[1])
              .build();
      Agent agent = Agent.builder("node1", clock, link).tracker(tracker).start();
      try {
        failOver(schema);
      } finally {
        agent.close();
        hosts.shutdownNow();
        assertThat(hosts.awaitTermination(1, TimeUnit.MINUTES)).isTrue();
      }
    }
  }

  private void failOver(Schema schema) throws Exception {
    Path log = temp.resolve("log");
    Controller leader = leaders.take();
    Job first = leader.scheduler().submit(JobSpec.command("sleep", "100").build()).get();
    first.started().get();
    for (int term = 1; term <= 3; term++) {
      schema.execute("UPDATE muster_store SET expires = now()");

      leader.stopped().get();
      assertThat(leader.deposed().orElseThrow()).hasMessageContaining("taken from writer " + term);
      assertThat(leader.scheduler().cancel(first.id()))
          .failsWithin(ofMinutes(1))
          .withThrowableThat()
          .withMessageContaining("closed");
      leader = leaders.take();
      JobSpec job =
          JobSpec.command("echo", "term " + term).output(Redirect.append(log.toString())).build();
      assertThat(leader.scheduler().submit(job).get().completion().get().state())
          .isEqualTo(JobState.COMPLETED);
    }

    assertThat(Files.readAllLines(log)).containsExactly("term 1", "term 2", "term 3");
    assertThat(leader.scheduler().job(first.id()).get())
        .matches(job -> job.state() == JobState.RUNNING && job.restarts() == 0);
    leader.scheduler().cancel(first.id()).get();
    leader.scheduler().find(first.id()).get().completion().get();
  }

  /** Until it is interrupted. */
  private Void host(Schema schema, Clock clock, NettyTransport.Builder transport) throws Exception {
    while (true) {
      try (JdbcStore store =
          JdbcStore.postgres(schema.url).lease(ofMinutes(30)).standby(true).build()) {
        Controller controller =
            Controller.builder(clock, transport.build())
                .store(store)
                .config(ClusterConfig.builder().retryInterval(ofMillis(100)).build())
                .node(NodeSpec.named("node1").cpus(2).build())
                .start();
        leaders.add(controller);
        try {
          controller.stopped().get();
        } finally {
          controller.stop().join();
        }
      }
    }
  }

  private static InetSocketAddress freePort() throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return (InetSocketAddress) socket.getLocalSocketAddress();
    }
  }
}
