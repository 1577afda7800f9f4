package dev.muster.process.spool;

import dev.muster.api.NodeSpec;
import dev.muster.api.spi.CpuTopology;
import dev.muster.api.spi.ReadRequest;
import dev.muster.process.container.CgroupPaths;
import dev.muster.process.container.CgroupTree;
import dev.muster.process.container.Delegation;
import dev.muster.process.container.Limits;
import dev.muster.process.container.OwnCgroup;
import dev.muster.process.container.SpareCgroups;
import dev.muster.process.cpu.CpuOffer;
import dev.muster.process.keeper.InProcessKeeper;
import dev.muster.process.keeper.Keeper;
import dev.muster.process.keeper.detached.JobUser;
import dev.muster.process.keeper.detached.JobUsers;
import dev.muster.process.keeper.detached.KeeperLink;
import dev.muster.process.keeper.detached.Keepers;
import dev.muster.process.launch.Backend;
import dev.muster.process.launch.Caveat;
import dev.muster.process.launch.Grant;
import dev.muster.process.launch.Launch;
import dev.muster.process.launch.ProcessContainer;
import dev.muster.process.launch.TempFiles;
import dev.muster.process.linux.NativeRuntime;
import dev.muster.process.procfs.JvmId;
import dev.muster.process.threads.DaemonThreads;
import dev.muster.process.threads.Deadline;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.FilePart;
import dev.muster.spi.proctrack.RecoverRequest;
import dev.muster.spi.proctrack.StartException;
import dev.muster.spi.proctrack.TaskListener;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.BiFunction;

/**
 * The containers of an open spool. A step's tasks are started by its user's keeper, a hook's by the
 * agent itself; either way the agent holds the boundary.
 */
public final class SpoolBackend implements Backend {
  private static final Duration KILL_TIMEOUT = Duration.ofSeconds(5);

  /**
   * How the spool is to work.
   *
   * @param cgroups the limits, if containers are cgroups
   */
  public record Settings(
      Optional<Limits> cgroups,
      SpareCgroups.Threshold reuse,
      Duration claimTimeout,
      Keepers.Timing timing) {}

  final ClaimedContainers claimed = new ClaimedContainers();
  private final Deque<Runnable> toClose = new ArrayDeque<>();
  private final BiFunction<Limits, List<CgroupPaths>, CgroupTree> trees;
  private final SpoolDirectory spool;
  private final JobUsers users = new JobUsers();
  private final ContainerNames names;
  private final Containers containers;
  private final Keepers keepers;
  private final CpuOffer cpus;
  private final Keeper inProcess;
  private final UnclaimedContainers unclaimed;
  private final LostSpools lostSpools;
  private volatile Optional<CgroupTree> tree;

  /** Returns once the hooks that an earlier agent left are dead, or have had five seconds. */
  public SpoolBackend(SpoolDirectory spool, String tag, Settings settings) throws IOException {
    this.spool = spool;
    ContainerRegistry registry = new ContainerRegistry(spool);
    List<ContainerRecord> found = registry.read();
    registry.removeSpareCgroups(found);
    names = new ContainerNames(found);
    lostSpools = new LostSpools(tag);
    lostSpools.clearAbandoned();
    NativeRuntime runtime = NativeRuntime.start();
    toClose.push(runtime::close);
    try {
      inProcess = new InProcessKeeper(runtime, users.own().environment());
      containers = new Containers(runtime, registry, tag);
      toClose.push(containers::close);
      cpus = new CpuOffer(runtime.workers());
      toClose.push(cpus::close);
      trees =
          (limits, earlier) ->
              new CgroupTree(
                  "muster-spool-" + tag,
                  limits,
                  settings.reuse,
                  Delegation.of(OwnCgroup.read()),
                  runtime,
                  registry::addRoot,
                  earlier);
      List<CgroupPaths> earlier = found.stream().flatMap(each -> each.cgroups().stream()).toList();
      tree = settings.cgroups.map(limits -> trees.apply(limits, earlier));
      toClose.push(this::removeTreeOfLostSpool);
      tree.ifPresent(cgroups -> toClose.push(cgroups::release));
      if (tree.isPresent()) {
        tree.get().removeBeside(lostSpools::isAbandoned);
      }

      keepers =
          new Keepers(
              spool.part(SpoolDirectory.KEEPERS),
              spool.part(SpoolDirectory.TEMPORARY),
              tag,
              settings.timing,
              runtime.workers());
      toClose.push(keepers::close);
      keepers.keepOnly(found.stream().map(ContainerRecord::name).toList());
      unclaimed = new UnclaimedContainers(found, containers, keepers, registry, runtime.workers());
      Deadline.after(KILL_TIMEOUT).awaitDone(unclaimed.clear(ContainerNames::isHook));
      startTimers(settings);
    } catch (IOException | RuntimeException e) {
      close();
      throw e;
    }
  }

  /** If the spool has been deleted, nothing else records where its cgroups are. */
  private void removeTreeOfLostSpool() {
    if (spool.isLost()) {
      tree.ifPresent(CgroupTree::remove);
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Both actions log their own failures.
  private void startTimers(Settings settings) {
    DaemonThreads thread = new DaemonThreads("spool");
    ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor(thread);
    toClose.push(
        () -> {
          timer.shutdownNow();
          thread.join(Deadline.after(Duration.ofSeconds(1)));
        });
    long tick = settings.timing.tick().toMillis();
    timer.scheduleWithFixedDelay(keepers::tick, tick, tick, TimeUnit.MILLISECONDS);
    timer.schedule(
        () -> unclaimed.clear(name -> true),
        settings.claimTimeout.toMillis(),
        TimeUnit.MILLISECONDS);
  }

  @Override
  public String name() {
    return tree.isPresent() ? "cgroup" : "pgid";
  }

  /** Changes what contains hooks, and the steps of each backend that {@link #steps} gives later. */
  public synchronized void reconfigure(Optional<Limits> cgroups) {
    tree = cgroups.map(limits -> trees.apply(limits, List.of()));
    tree.ifPresent(made -> toClose.push(made::release));
  }

  /** A backend that keeps the present settings. This one is to be closed after it. */
  Backend steps() {
    String name = name();
    Optional<CgroupTree> kept = tree;
    Optional<String> unfenced =
        kept.map(CgroupTree::whyNoCpusets).orElse(Optional.of(CpuOffer.NO_CGROUPS));
    return new Backend() {
      @Override
      public String name() {
        return name;
      }

      @Override
      public ProcessContainer create(Launch launch, TaskListener listener) {
        return createIn(kept, launch, listener);
      }

      @Override
      public CompletionStage<CpuTopology> cpus(NodeSpec node, Executor workers) {
        return cpus.to(node, unfenced);
      }

      @Override
      public void close() {}
    };
  }

  @Override
  public ProcessContainer create(Launch launch, TaskListener listener) {
    return createIn(tree, launch, listener);
  }

  private ProcessContainer createIn(
      Optional<CgroupTree> tree, Launch launch, TaskListener listener) {
    Grant grant = launch.grant().orElseThrow();
    spool.remakeParts();
    lostSpools.clearAll();
    if (grant.restarts() > 0) {
      // An earlier attempt that no agent has recovered, as when a journal was lost, must end first.
      Deadline.after(KILL_TIMEOUT)
          .awaitDone(unclaimed.clear(ContainerNames.ofOtherAttempts(launch.label(), grant)));
    }
    String name = names.nextStep(launch.label(), grant);
    JobUser user = grant.user().map(users::named).orElse(users.own());
    if (launch.tasks().isEmpty()) {
      return createHere(tree, name, launch, user, listener);
    }
    KeeperLink link = keepers.of(user);
    Containers.Parent parent =
        new Containers.Parent(
            begin -> link.keeperOf(name, user, begin),
            link.owner(),
            link.temporaryDirectory(),
            user.uid());
    return containers.create(name, launch, tree, parent, listener);
  }

  private ProcessContainer createHere(
      Optional<CgroupTree> tree, String name, Launch launch, JobUser user, TaskListener listener) {
    Containers.Parent parent =
        new Containers.Parent(begin -> inProcess, JvmId.self(), TempFiles.directory(), user.uid());
    return containers.create(name, launch, tree, parent, listener);
  }

  /** The backend for hooks. It shares all with this one, which is to be closed after it. */
  public Backend hooks() {
    return new Backend() {
      @Override
      public String name() {
        return SpoolBackend.this.name();
      }

      @Override
      public ProcessContainer create(Launch launch, TaskListener listener) {
        spool.remakeParts();
        return createHere(tree, names.nextHook(), launch, users.own(), listener);
      }

      @Override
      public void close() {}
    };
  }

  /** The limits that the spool's cgroups do not enforce. There are none to name without cgroups. */
  public List<Caveat> caveats() {
    return tree.map(CgroupTree::caveats).orElse(List.of());
  }

  /** Blocks while it starts the user's keeper, and throws {@link StartException} if it cannot. */
  CompletionStage<FilePart> read(ReadRequest request) {
    spool.remakeParts();
    JobUser user = request.spec().user().map(users::named).orElse(users.own());
    return keepers.of(user).read(user, request);
  }

  JobUsers users() {
    return users;
  }

  CompletionStage<Optional<Container>> recover(RecoverRequest request, TaskListener listener) {
    return unclaimed.recover(request, listener);
  }

  boolean neverStarted(RecoverRequest request) {
    return unclaimed.neverStarted(request);
  }

  /** Leaves the tasks running. */
  @Override
  public synchronized void close() {
    while (!toClose.isEmpty()) {
      toClose.pop().run();
    }
  }

  /** As {@link Keepers#setAgentTimeout}. */
  public void setAgentTimeout(Duration timeout) {
    keepers.setAgentTimeout(timeout);
  }
}
