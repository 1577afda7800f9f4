package dev.muster.cli.daemon;

import static java.util.Objects.requireNonNull;

import dev.muster.api.Event;
import dev.muster.api.HostList;
import dev.muster.api.Scheduler;
import dev.muster.api.Subscription;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.StateStore;
import dev.muster.api.spi.Transport;
import dev.muster.cli.console.Signals;
import dev.muster.cli.plugin.NamedPlugins;
import dev.muster.cli.plugin.PluginKey;
import dev.muster.cli.site.Addresses;
import dev.muster.cli.site.ClusterDirectory;
import dev.muster.cli.site.Fingerprints;
import dev.muster.cli.site.NodeChanges;
import dev.muster.cli.site.OwnFiles;
import dev.muster.cli.site.SitePlugins;
import dev.muster.core.Controller;
import dev.muster.jdbc.JdbcStore;
import dev.muster.local.LocalTracker;
import dev.muster.local.ProcessTrackers;
import dev.muster.local.SystemClock;
import dev.muster.netty.Credentials;
import dev.muster.netty.NettyTransport;
import dev.muster.slurm.DaemonConf;
import dev.muster.slurm.SlurmConf;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;

/** Runs one controller after another, until it is told to stop. */
final class ControllerDaemon {
  private enum News {
    SIGNALLED,
    RECONFIGURED,
    STOPPED
  }

  /** Closing it also ends a standby's wait. */
  private record OpenStore(StateStore store, Runnable closer) implements AutoCloseable {
    @Override
    public void close() {
      closer.run();
    }
  }

  private final ClusterDirectory directory;
  private final ConfFile conf;
  private final InetSocketAddress address;
  private final Logger log;

  /** State does not move while the process lives, and the transport does not change. */
  private final SlurmConf atStart;

  private final DaemonConf places;

  private final BlockingQueue<News> news = new LinkedBlockingQueue<>();
  private volatile @Nullable OpenStore awaited;
  private volatile @Nullable Credentials key;
  private volatile boolean stopping;

  ControllerDaemon(
      ClusterDirectory directory, ConfFile conf, InetSocketAddress address, Logger log) {
    this.directory = directory;
    this.conf = conf;
    this.address = address;
    this.log = log;
    this.atStart = conf.get();
    this.places = atStart.daemons();
  }

  void run() throws IOException, InterruptedException {
    Signals.handle(signal -> stop(), "TERM", "INT", "HUP");
    Path state =
        OwnFiles.privateDirectory(
            places
                .stateDirectory()
                .filter(unused -> !directory.isLocal())
                .orElse(directory.state()));
    try (DaemonLock lock = DaemonLock.acquire(state, "controller");
        SystemClock clock = new SystemClock();
        SitePower power = new SitePower(directory, conf);
        // The controller reads only the rules of the features, and runs no helper.
        LocalTracker idleTracker = ProcessTrackers.processBuilder()) {
      // The SQLite driver unpacks a library, and a killed JVM leaves its copy behind.
      Path scratch = state.resolve("tmp");
      OwnFiles.deleteTree(scratch);
      System.getProperties()
          .putIfAbsent("org.sqlite.tmpdir", OwnFiles.privateDirectory(scratch).toString());
      if (!PluginKey.TRANSPORT.isChosen(atStart)) {
        checkAddress();
      }
      while (!stopping) {
        SlurmConf built = conf.get();
        try (NamedPlugins named = new NamedPlugins(built, Address.CONTROLLER);
            ControllerScripts scripts = new ControllerScripts(scratch);
            OpenStore store = store(state)) {
          Controller.Builder builder =
              Controller.builder(clock, transport())
                  .config(SitePlugins.config(built))
                  .nodeFeatures(SitePlugins.features(named, idleTracker))
                  .selfRegistration(built.daemons().maxNodeCount())
                  .admission(SitePlugins.admission(named, conf::get))
                  .power(power);
          named.one(PluginKey.POLICY).ifPresent(builder::policy);
          named.one(PluginKey.TRANSITION_CHECK).ifPresent(builder::transitionCheck);
          scripts.hooks(named).forEach(builder::hook);
          Optional<Controller> controller = startWhenFree(builder.store(store.store()), store);
          if (controller.isPresent()) {
            lead(controller.get(), store.store(), Fingerprints.ofController(built), lock);
          }
        }
      }
    }
    log.info("Stopped");
  }

  /** A standby would otherwise learn of a wrong address only when it is needed. */
  private void checkAddress() throws IOException {
    try (ServerSocket socket = new ServerSocket()) {
      socket.bind(new InetSocketAddress(address.getHostString(), address.getPort()));
    } catch (IOException e) {
      throw new IOException(
          "cannot listen on " + Addresses.text(address) + ": " + e.getMessage(), e);
    }
  }

  private Transport transport() throws IOException {
    Optional<Transport> plugin = NamedPlugins.transport(atStart, Address.CONTROLLER);
    if (plugin.isPresent()) {
      return plugin.get();
    }
    Credentials credentials = ClusterDirectory.load(directory.controllerKey());
    if (credentials.role() != Address.Role.CONTROLLER) {
      throw new IllegalArgumentException(
          directory.controllerKey() + " is not a controller's key, but " + credentials);
    }
    if (Instant.now().isAfter(credentials.expiry())) {
      throw new IllegalArgumentException(
          directory.controllerKey() + " expired at " + credentials.expiry());
    }
    key = credentials;
    return NettyTransport.builder(credentials)
        .listen(address)
        .nodeAddresses(node -> conf.addresses().nodes().apply(node))
        .build();
  }

  private void stop() {
    stopping = true;
    news.add(News.SIGNALLED);
    OpenStore store = awaited;
    if (store != null) {
      store.close();
    }
  }

  private OpenStore store(Path state) {
    if (PluginKey.STORE.isChosen(atStart)) {
      NamedPlugins owner = new NamedPlugins(atStart, Address.CONTROLLER);
      return new OpenStore(owner.one(PluginKey.STORE).orElseThrow(), owner::close);
    }
    JdbcStore store =
        places
            .storeUrl()
            .map(
                url ->
                    JdbcStore.postgres(url).lease(places.controllerTimeout()).standby(true).build())
            .orElseGet(() -> JdbcStore.sqlite(state));
    return new OpenStore(store, store::close);
  }

  /** Empty if a signal came first. */
  private Optional<Controller> startWhenFree(Controller.Builder builder, OpenStore store) {
    awaited = store;
    warnOfExpiryWhileAwaiting(store);
    try {
      return stopping ? Optional.empty() : Optional.of(builder.start());
    } catch (UncheckedIOException | IllegalStateException e) {
      if (stopping) {
        return Optional.empty();
      }
      throw e;
    } finally {
      awaited = null;
    }
  }

  /** A standby's transport is not open, and so does not warn. */
  private void warnOfExpiryWhileAwaiting(OpenStore store) {
    Credentials own = key;
    if (own != null && store.equals(awaited)) {
      if (own.expiresSoon()) {
        log.warn("This controller needs a new key: its own expires at {}", own.expiry());
      }
      CompletableFuture.delayedExecutor(1, TimeUnit.DAYS)
          .execute(() -> warnOfExpiryWhileAwaiting(store));
    }
  }

  private void lead(Controller controller, StateStore store, String fingerprint, DaemonLock lock)
      throws IOException, InterruptedException {
    news.clear();
    CompletableFuture<Void> watch = controller.stopped().thenRun(() -> news.add(News.STOPPED));
    try (Subscription events = controller.scheduler().subscribe(this::onEvent)) {
      if (stopping || !isUpToDate(fingerprint)) {
        return;
      }
      applyFile(controller.scheduler());
      log.info(
          "Leading at {}, with {}",
          PluginKey.TRANSPORT.isChosen(atStart) ? "its transport plugin" : Addresses.text(address),
          store);
      lock.ready(fingerprint);
      News next;
      do {
        next = news.take();
      } while (next == News.RECONFIGURED && isUpToDate(fingerprint));
      if (next == News.STOPPED && controller.fatalFault().isEmpty()) {
        log.warn(
            "Going back to standby: {}",
            controller.deposed().map(Throwable::getMessage).orElse("it was deposed"));
      }
    } finally {
      lock.notReady();
      controller.stop().join();
      watch.join();
    }
    // Leaving with an error frees the store for a standby, and has systemd start a new process.
    if (controller.fatalFault().isPresent()) {
      throw new IOException(controller.fatalFault().get().toString());
    }
  }

  private void onEvent(Event event) {
    if (event.type() == Event.Type.RECONFIGURED && !news.contains(News.RECONFIGURED)) {
      news.add(News.RECONFIGURED);
    }
  }

  private boolean isUpToDate(String fingerprint) {
    boolean same = Fingerprints.ofController(conf.reread()).equals(fingerprint);
    if (!same) {
      log.info("Starting afresh, for the new plugins, hooks, helpers.conf or MaxNodeCount");
    }
    return same;
  }

  /** It removes no node, since a standby's copy of the file may be an old one. */
  private void applyFile(Scheduler scheduler) {
    try {
      NodeChanges changes =
          NodeChanges.between(NodeChanges.listNodes(scheduler).join(), conf.get());
      scheduler.reconfigure(SitePlugins.config(conf.get()), changes.defined()).join();
      if (!changes.removed().isEmpty()) {
        log.warn(
            "The file no longer has {}, which 'muster reconfigure' would remove",
            HostList.of(changes.removed()));
      }
    } catch (CompletionException e) {
      log.warn(
          "The file's nodes are not in force until 'muster reconfigure': {}",
          requireNonNull(e.getCause()).getMessage());
    }
  }
}
