package dev.muster.examples;

import dev.muster.api.Job;
import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.api.Signal;
import dev.muster.api.spi.Clock;
import dev.muster.core.Agent;
import dev.muster.core.Client;
import dev.muster.core.Controller;
import dev.muster.jdbc.JdbcStore;
import dev.muster.local.LocalTracker;
import dev.muster.local.ProcessTrackers;
import dev.muster.local.SystemClock;
import dev.muster.netty.CertificateAuthority;
import dev.muster.netty.NettyTransport;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;

/**
 * A controller with a SQLite store, an agent and a user's client, over TLS. Each could be on a
 * machine of its own. The controller is replaced while a job runs. Give it an empty directory.
 */
public final class DurableCluster {
  private DurableCluster() {}

  public static void main(String[] args) throws IOException {
    Path home = Path.of(args[0]);
    CertificateAuthority authority = CertificateAuthority.create(home.resolve("authority"));
    InetSocketAddress anyPort = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    try (SystemClock clock = new SystemClock();
        LocalTracker tracker = ProcessTrackers.automatic()) {
      InetSocketAddress address;
      Agent agent;
      JobId id;
      try (JdbcStore store = JdbcStore.sqlite(home.resolve("state"))) {
        NettyTransport hub =
            NettyTransport.builder(authority.issueController()).listen(anyPort).build();
        Controller first =
            Controller.builder(clock, hub)
                .store(store)
                .node(NodeSpec.named("worker").build())
                .start();
        address = hub.listenAddress();

        NettyTransport link =
            NettyTransport.builder(authority.issueNode("worker"))
                .listen(anyPort)
                .controller(address)
                .build();
        agent = Agent.builder("worker", clock, link).tracker(tracker).start();

        try (Client ann = client(authority, clock, address)) {
          Job job = ann.scheduler().submit(JobSpec.command("sleep", "infinity").build()).join();
          System.out.println(job.started().join());
          id = job.id();
        }
        first.stop().join();
      }

      try (JdbcStore store = JdbcStore.sqlite(home.resolve("state"))) {
        NettyTransport hub =
            NettyTransport.builder(authority.issueController()).listen(address).build();
        Controller second = Controller.builder(clock, hub).store(store).start();
        try (Client ann = client(authority, clock, address)) {
          Job job = ann.scheduler().find(id).join();
          ann.scheduler().signal(id, Signal.USR1).join();
          System.out.println(job.completion().join());
        }
        agent.stop().join();
        second.stop().join();
      }
    }
  }

  private static Client client(
      CertificateAuthority authority, Clock clock, InetSocketAddress controller) {
    NettyTransport link =
        NettyTransport.builder(authority.issueAdministrator("ann")).controller(controller).build();
    return Client.builder(clock, link).start();
  }
}
