package dev.muster.cli.daemon;

import dev.muster.api.NodeSpec;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.Clock;
import dev.muster.api.spi.MachineFault;
import dev.muster.api.spi.Transport;
import dev.muster.cli.console.Signals;
import dev.muster.cli.plugin.NamedPlugins;
import dev.muster.cli.plugin.PluginKey;
import dev.muster.cli.site.Addresses;
import dev.muster.cli.site.ClusterDirectory;
import dev.muster.cli.site.Fingerprints;
import dev.muster.cli.site.OwnFiles;
import dev.muster.core.Agent;
import dev.muster.local.Spool;
import dev.muster.local.SystemClock;
import dev.muster.netty.Credentials;
import dev.muster.slurm.SlurmConf;
import dev.muster.slurm.SlurmHooks;
import dev.muster.slurm.SlurmTasks;
import java.io.IOException;
import java.math.BigInteger;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.slf4j.Logger;

/** Runs one agent after another for a node, until it is told to stop. */
final class AgentDaemon {
  private static final Duration REGISTRATION = Duration.ofSeconds(30);

  private enum News {
    SIGNALLED,
    CONFIGURED,
    REBOOTED,
    REFUSED,
    BROKEN
  }

  private final ClusterDirectory directory;
  private final ConfFile conf;

  /** The transport does not change while the process lives. */
  private final SlurmConf atStart;

  private final String node;
  private final Optional<NodeSpec> offer;
  private final Logger log;
  private final InetSocketAddress address;
  private final NodeDirectory home;
  private final boolean sharedMachine;
  private final BlockingQueue<News> news = new LinkedBlockingQueue<>();
  private volatile String refusal = "";
  private volatile String fatalFault = "";

  AgentDaemon(
      ClusterDirectory directory,
      ConfFile conf,
      String node,
      Optional<NodeSpec> offer,
      ListenOption listen,
      Logger log) {
    this.directory = directory;
    this.conf = conf;
    this.atStart = conf.get();
    this.node = node;
    this.offer = offer;
    this.log = log;
    sharedMachine = directory.isLocal();
    address =
        listen.orElse(
            conf.addresses()
                .nodes()
                .apply(node)
                .orElseThrow(
                    () ->
                        new IllegalArgumentException(
                            directory.portsFile()
                                + " has no port for "
                                + node
                                + "; 'muster up' starts this cluster's agents")));
    home =
        new NodeDirectory(
            conf.get()
                .daemons()
                .spoolDirectory(node)
                .filter(unused -> !sharedMachine)
                .orElse(directory.spool(node)));
  }

  void run() throws IOException, InterruptedException {
    Signals.handle(signal -> news.add(News.SIGNALLED), "TERM", "INT", "HUP");
    try (DaemonLock lock = DaemonLock.acquire(OwnFiles.passage(home.root()), "agent");
        SystemClock clock = new SystemClock()) {
      Files.deleteIfExists(home.shutdownRequest());
      for (News end = serve(clock, lock); end != News.SIGNALLED; end = serve(clock, lock)) {
        news.removeIf(old -> old != News.SIGNALLED);
        if (!refusal.isEmpty()) {
          throw new IllegalArgumentException("the controller refuses this agent: " + refusal);
        }
        log.info("Starting afresh with a new boot id, in place of a reboot");
        home.pretendToReboot();
      }
    }
    log.info("Stopped");
  }

  /** Runs one agent, and returns what ended it. */
  private News serve(Clock clock, DaemonLock lock) throws IOException, InterruptedException {
    SlurmConf built = conf.get();
    Path channels = OwnFiles.passage(home.channels());
    Path fallback =
        OwnFiles.passage(
            sharedMachine
                ? directory.root().resolve("fallback").resolve(node)
                : home.root().resolve("fallback"));
    try (Spool spool = home.openSpool(built, sharedMachine, identity());
        SlurmTasks tasks = SlurmTasks.durable(channels, fallback);
        NamedPlugins checks = new NamedPlugins(built, Address.node(node));
        SlurmHooks slurmHooks = new SlurmHooks(home.freshHooks());
        AgentPlugins plugins =
            new AgentPlugins(
                new NamedPlugins(built, Address.node(node)),
                spool,
                tasks,
                slurmHooks,
                sharedMachine ? Optional.of(() -> news.add(News.REBOOTED)) : Optional.empty())) {
      Agent.Builder builder =
          Agent.builder(node, clock, transport())
              .bootId(spool.bootId())
              .store(spool.store())
              .plugins(plugins.assemble())
              .onConfigured(() -> news.add(News.CONFIGURED))
              .onRefused(this::refused)
              .onFault(this::faulted);
      offer.ifPresent(builder::offer);
      checks.one(PluginKey.TRANSITION_CHECK).ifPresent(builder::transitionCheck);
      Agent agent = builder.start();
      try {
        tasks.connect(agent.scheduler());
        log.info(
            "{} listens at {}, and tracks tasks by {}",
            node,
            PluginKey.TRANSPORT.isChosen(atStart)
                ? "its transport plugin"
                : Addresses.text(address),
            plugins.tracker().name());
        News end =
            awaitEnd(
                Fingerprints.ofAgent(built),
                lock,
                next -> {
                  home.reconfigure(spool, next);
                  return plugins.replace(agent, next);
                });
        lock.notReady();
        if (end != News.REBOOTED) {
          (Files.exists(home.shutdownRequest()) ? agent.stop() : agent.detach()).join();
        }
        // Its tasks go on, for the agent of the process that systemd starts next.
        if (!fatalFault.isEmpty()) {
          throw new IOException(fatalFault);
        }
        return end;
      } finally {
        agent.close();
        agent.stop().join(); // For a closed agent, this only waits for its port to be free.
      }
    }
  }

  /**
   * Tells this node from one of the same name in another cluster, which may have either the same
   * authority or the same port.
   */
  private Optional<String> identity() throws IOException {
    if (PluginKey.TRANSPORT.isChosen(atStart)) {
      return Optional.empty();
    }
    return Optional.of(identity(directory, conf.addresses(), node));
  }

  static String identity(ClusterDirectory directory, Addresses addresses, String node)
      throws IOException {
    InetSocketAddress controller = addresses.controllers().values().iterator().next();
    String host =
        controller.isUnresolved()
            ? controller.getHostString()
            : controller.getAddress().getHostAddress();
    BigInteger authority =
        ClusterDirectory.load(directory.nodeKey(node)).authority().getSerialNumber();
    return node + " of " + host + ":" + controller.getPort() + " under " + authority;
  }

  /** The agent's client may stop alone, but the node would then be of no use to srun. */
  private void faulted(MachineFault fault) {
    if (fault.consequence() == MachineFault.Consequence.STOP) {
      fatalFault = fault.toString();
      news.add(News.BROKEN);
    }
  }

  private void refused(String reason) {
    refusal = reason;
    news.add(News.REFUSED);
  }

  private Transport transport() throws IOException {
    Optional<Transport> plugin = NamedPlugins.transport(atStart, Address.node(node));
    if (plugin.isPresent()) {
      return plugin.get();
    }
    Credentials credentials = ClusterDirectory.load(directory.nodeKey(node));
    if (credentials.role() != Address.Role.NODE || !credentials.name().equals(node)) {
      throw new IllegalArgumentException(
          directory.nodeKey(node) + " is not the key of " + node + ", but " + credentials);
    }
    return conf.addresses()
        .dialling(credentials)
        .controllers(() -> List.copyOf(conf.addresses().controllers().values()))
        .listen(address)
        .nodeAddresses(peer -> conf.addresses().nodes().apply(peer))
        .build();
  }

  private News awaitEnd(
      String first, DaemonLock lock, Function<SlurmConf, CompletableFuture<Void>> replacePlugins)
      throws IOException, InterruptedException {
    News next = news.poll(REGISTRATION.toSeconds(), TimeUnit.SECONDS);
    if (next == null) {
      log.warn(
          "Still trying to register after {} s. If the controller can be reached, {}",
          REGISTRATION.toSeconds(),
          offer.isPresent()
              ? "its MaxNodeCount leaves no room"
              : "it needs 'muster reconfigure' to know this node");
      next = news.take();
    }
    if (next == News.CONFIGURED) {
      log.info("Registered");
    }
    String inForce = first;
    CompletableFuture<Void> heard = CompletableFuture.completedFuture(null);
    for (; next == News.CONFIGURED; next = news.take()) {
      SlurmConf latest = conf.reread();
      String fingerprint = Fingerprints.ofAgent(latest);
      try {
        if (!fingerprint.equals(inForce)) {
          heard = replacePlugins.apply(latest);
          inForce = fingerprint;
          log.info("Took on the programs and plugins of the new configuration");
          var unused = heard.thenRun(() -> news.add(News.CONFIGURED));
        }
      } catch (RuntimeException e) {
        log.warn("Keeping the programs and plugins that it had: {}", e.getMessage());
      }
      if (heard.isDone()) {
        lock.ready(inForce);
      }
    }
    return next;
  }
}
