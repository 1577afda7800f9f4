package dev.muster.cli.up;

import dev.muster.api.HostList;
import dev.muster.api.NodeHold;
import dev.muster.api.NodeInfo;
import dev.muster.api.NodePhase;
import dev.muster.api.NodeSpec;
import dev.muster.api.Wait;
import dev.muster.api.spi.Address;
import dev.muster.cli.cert.Keys;
import dev.muster.cli.client.Connection;
import dev.muster.cli.client.Reconfiguration;
import dev.muster.cli.console.Patience;
import dev.muster.cli.console.Terminal;
import dev.muster.cli.daemon.ClusterProcesses;
import dev.muster.cli.daemon.LocalDaemon;
import dev.muster.cli.plugin.NamedPlugins;
import dev.muster.cli.plugin.PluginKey;
import dev.muster.cli.site.ClusterDirectory;
import dev.muster.cli.site.Fingerprints;
import dev.muster.cli.site.NodeChanges;
import dev.muster.cli.site.Ports;
import dev.muster.slurm.SlurmConf;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The daemons of a cluster on this machine. One command at a time handles them. */
final class LocalDaemons implements AutoCloseable {
  /** Every node is a JVM. */
  private static final int MAX_NODES = 1000;

  private static final Duration START = Duration.ofMinutes(1);
  private static final Duration STOP = Duration.ofSeconds(30);
  private static final Set<NodePhase> OFF = Set.of(NodePhase.POWERING_DOWN, NodePhase.POWERED_DOWN);
  private static final Set<NodePhase> ARRIVING = Set.of(NodePhase.UNKNOWN, NodePhase.STARTING);

  private final ClusterDirectory directory;
  private final LocalDaemon controller;
  private final FileChannel lock;

  LocalDaemons(ClusterDirectory directory) throws IOException {
    this.directory = directory;
    controller = new LocalDaemon(directory, ClusterDirectory.CONTROLLER);
    lock =
        FileChannel.open(
            directory.root().resolve("up.lock"),
            StandardOpenOption.CREATE,
            StandardOpenOption.WRITE);
    if (lock.tryLock() == null) {
      Terminal.note("waiting for another command that is starting or stopping these daemons");
      lock.lock();
    }
  }

  static void check(SlurmConf conf) {
    if (conf.nodes().isEmpty()) {
      throw new IllegalArgumentException(
          "the configuration has no NodeName line for a usable node");
    }
    if (conf.nodes().size() > MAX_NODES) {
      throw new IllegalArgumentException(
          "'muster up' has a limit of "
              + MAX_NODES
              + " nodes, and this has "
              + conf.nodes().size());
    }
    if (names(conf).contains(ClusterDirectory.CONTROLLER)) {
      throw new IllegalArgumentException("under 'muster up' no node can be named controller");
    }
    NamedPlugins.tryOut(conf, Address.CONTROLLER, PluginKey.OF_CONTROLLER);
    NamedPlugins.tryOut(conf, Address.node(names(conf).get(0)), PluginKey.OF_AGENT);
  }

  /** Starts what is dead. If all of it was and something fails, nothing is left running. */
  void up(SlurmConf conf, boolean fileIsNew) throws IOException, InterruptedException {
    boolean wasDown = controller.holder().isEmpty() && living(agents()).isEmpty();
    boolean controllerLives = controller.holder().isPresent();
    provide(conf, wasDown);
    if (!controllerLives) {
      directory.noteTransportPlugin(PluginKey.TRANSPORT.isChosen(conf));
    }
    // A controller that was killed keeps the next one out until its lease has run out.
    Startup startup =
        new Startup(
            conf.daemons().storeUrl().isPresent()
                ? START.plus(conf.daemons().controllerTimeout())
                : START);
    try {
      startup.run(List.of(controller));
      try (Connection connection =
          Connection.open(directory, directory.administratorKey(), START)) {
        Reconfiguration reconfiguration = new Reconfiguration(connection, conf);
        boolean reconfigures = (fileIsNew && controllerLives) || reconfiguration.changesNodes();
        if (reconfigures) {
          reconfiguration.apply();
        }
        followNodes(connection, startup, Optional.of(conf).filter(unused -> reconfigures));
      }
    } catch (IOException | RuntimeException e) {
      startup.abandon();
      if (wasDown) {
        down();
      }
      throw e;
    }
  }

  /** Applies the file, with an agent for each new node and none for those that have left. */
  long reconfigure(Connection connection, SlurmConf conf) throws IOException, InterruptedException {
    provide(conf, /* mayMovePorts= */ false);
    long version = new Reconfiguration(connection, conf).apply();
    followNodes(connection, new Startup(START), Optional.of(conf));
    return version;
  }

  /** The agents go first, so that the controller hears what becomes of their jobs. */
  void down() throws IOException, InterruptedException {
    try {
      stop(agents(), controller.holder().isPresent());
    } finally {
      stop(List.of(controller), /* inOrder= */ true);
    }
    stop(
        living(agents()),
        /* inOrder= */ false); // The controller may have switched one on meanwhile.
    ClusterProcesses.killAll(directory);
    for (LocalDaemon agent : agents()) {
      try {
        agent.clearLostSpool();
      } catch (IOException | IllegalArgumentException e) {
        Terminal.warning("cgroups of " + agent.name() + " may remain: " + e.getMessage());
      }
    }
  }

  private void provide(SlurmConf conf, boolean mayMovePorts) throws IOException {
    List<String> daemons =
        Stream.concat(Stream.of(controller.name()), names(conf).stream()).toList();
    Ports.assign(directory, daemons, mayMovePorts);
    Keys.makeMissing(directory, names(conf), file -> {});
  }

  private void followNodes(Connection connection, Startup startup, Optional<SlurmConf> applied)
      throws IOException, InterruptedException {
    if (applied.isPresent()) {
      startup.run(List.of(controller), Fingerprints.ofController(applied.get()));
    }
    Map<String, NodePhase> phases = new HashMap<>();
    connection.read(NodeChanges::listNodes).forEach(node -> phases.put(node.name(), node.phase()));
    stop(
        agents().stream().filter(agent -> !phases.containsKey(agent.name())).toList(),
        /* inOrder= */ false);
    List<LocalDaemon> wanted =
        agents().stream()
            .filter(
                agent ->
                    phases.containsKey(agent.name()) && !OFF.contains(phases.get(agent.name())))
            .toList();
    if (applied.isPresent()) {
      startup.run(wanted, Fingerprints.ofAgent(applied.get()));
    } else {
      startup.run(wanted);
    }
    awaitChecks(connection, wanted.stream().map(LocalDaemon::name).collect(Collectors.toSet()));
  }

  /** A node takes work only after it has read its features and run a health check. */
  private static void awaitChecks(Connection connection, Set<String> nodes)
      throws InterruptedException {
    Patience patience = new Patience(START);
    while (true) {
      List<NodeInfo> all = connection.read(NodeChanges::listNodes);
      checkStores(connection, all);
      Optional<String> late =
          all.stream()
              .filter(node -> nodes.contains(node.name()))
              .filter(
                  node ->
                      ARRIVING.contains(node.phase())
                          || (node.phase() == NodePhase.UP && node.configVersion() == 0))
              .map(NodeInfo::name)
              .findFirst();
      if (late.isEmpty()) {
        return;
      }
      if (!patience.pause()) {
        Terminal.warning(connection.read(scheduler -> scheduler.why(late.get())).toString());
        return;
      }
    }
  }

  /** Daemons whose stores fail still answer, but the cluster takes no job. */
  private static void checkStores(Connection connection, List<NodeInfo> nodes)
      throws InterruptedException {
    for (Wait wait : connection.read(scheduler -> scheduler.waits(Duration.ofDays(365)))) {
      if (wait.kind() == Wait.Kind.STORE) {
        throw new IllegalStateException(wait.toString());
      }
    }
    for (NodeInfo node : nodes) {
      for (NodeHold hold : node.holds()) {
        if (hold.cause() == NodeHold.Cause.STORE_FAILED) {
          throw new IllegalStateException(node.name() + " is drained: " + hold.reason());
        }
      }
    }
  }

  /** One that cannot be cleaned up does not keep the others running. */
  private static void stop(List<LocalDaemon> daemons, boolean inOrder)
      throws IOException, InterruptedException {
    if (inOrder) {
      for (LocalDaemon daemon : daemons) {
        daemon.requestShutdown();
      }
      Patience patience = new Patience(STOP);
      for (List<LocalDaemon> left = living(daemons); !left.isEmpty(); left = living(left)) {
        if (!patience.pause()) {
          Terminal.warning(
              "killing "
                  + HostList.of(left.stream().map(LocalDaemon::name).toList())
                  + ", still running after "
                  + patience);
          break;
        }
      }
    }
    List<String> failures = new ArrayList<>();
    for (LocalDaemon daemon : daemons) {
      try {
        daemon.kill();
      } catch (IOException e) {
        failures.add(daemon.name() + ": " + e.getMessage());
      }
    }
    if (!failures.isEmpty()) {
      throw new IOException(String.join("; ", failures));
    }
  }

  /** Of every node that the cluster has ever had, whatever the file says now. */
  private List<LocalDaemon> agents() throws IOException {
    return Ports.read(directory).keySet().stream()
        .map(name -> new LocalDaemon(directory, name))
        .filter(daemon -> !daemon.isController())
        .toList();
  }

  private static List<LocalDaemon> living(List<LocalDaemon> daemons) throws IOException {
    List<LocalDaemon> living = new ArrayList<>();
    for (LocalDaemon daemon : daemons) {
      if (daemon.holder().isPresent()) {
        living.add(daemon);
      }
    }
    return living;
  }

  private static List<String> names(SlurmConf conf) {
    return conf.nodes().stream().map(NodeSpec::name).toList();
  }

  @Override
  public void close() throws IOException {
    lock.close();
  }
}
