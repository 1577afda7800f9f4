package dev.muster.local;

import static java.util.Objects.requireNonNull;

import dev.muster.api.spi.StateStore;
import dev.muster.process.container.Limits;
import dev.muster.process.container.SpareCgroups;
import dev.muster.process.keeper.detached.Keepers;
import dev.muster.process.launch.Caveat;
import dev.muster.process.launch.Caveats;
import dev.muster.process.launch.Launcher;
import dev.muster.process.spool.FileJournal;
import dev.muster.process.spool.KeeperVersionCheck;
import dev.muster.process.spool.LostSpools;
import dev.muster.process.spool.SpoolBackend;
import dev.muster.process.spool.SpoolDirectory;
import dev.muster.process.spool.SpoolKiller;
import dev.muster.process.spool.SpoolTracker;
import dev.muster.spi.proctrack.ProcessTracker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Deque;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A node's directory, by which its tasks and its agent's memory of them outlive the agent. It
 * serves one agent at a time, on Linux. Close it after the agent.
 *
 * <pre>{@code
 * Spool spool = Spool.open(Path.of("/var/spool/muster"));
 * builder.bootId(spool.bootId()).store(spool.store()).tracker(spool.tracker());
 * }</pre>
 */
public final class Spool implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Spool.class);

  private final SpoolDirectory directory;
  private final String bootId;
  private final FileJournal journal;
  private final SpoolBackend backend;
  private final LocalTracker hookTracker;

  /** One for each set of settings that it has had, the present one first. */
  private final Deque<SpoolTracker> trackers = new ConcurrentLinkedDeque<>();

  private List<Object> containment;

  private Spool(SpoolDirectory directory, Builder builder) throws IOException {
    this.directory = directory;
    Optional<Caveat> whyNoCgroups = builder.whyNoCgroups();
    SpoolBackend.Settings settings = builder.settings(whyNoCgroups.isEmpty());
    SpoolDirectory.Boot boot = enterBoot(directory, builder.bootId, builder.node);
    KeeperVersionCheck.check(directory);
    directory.holdTag(boot.tag());
    bootId = boot.id();
    journal = new FileJournal(directory.journal());
    backend = new SpoolBackend(directory, boot.tag(), settings);
    containment = builder.containment();
    addTracker(whyNoCgroups, builder.gpus.isPresent());
    hookTracker = new LocalTracker(new Launcher(backend.hooks()));
  }

  private void addTracker(Optional<Caveat> whyNoCgroups, boolean fencing) {
    trackers.addFirst(
        new SpoolTracker(
            backend,
            Caveats.of(
                whyNoCgroups
                    .map(why -> ProcessTrackers.ofSessions(why, fencing))
                    .orElseGet(backend::caveats))));
  }

  /** The new boot is written last, so that an opening that is cut short is simply repeated. */
  private static SpoolDirectory.Boot enterBoot(
      SpoolDirectory directory, @Nullable String given, @Nullable String node) throws IOException {
    String kernel = SpoolDirectory.kernelBootId();
    String id = given == null ? kernel : given;
    Optional<SpoolDirectory.Boot> last = directory.boot();
    if (last.isEmpty()) {
      directory.forgetProcesses();
    } else if (last.get().id().equals(id)) {
      return last.get();
    } else {
      SpoolKiller.killAll(directory, last.get().tag())
          .forEach(survivor -> LOG.warn("{} of the last boot has survived SIGKILL", survivor));
    }
    directory.forgetJournal();
    String fresh = LostSpools.newTag(node != null ? node : directory.path().toString());
    SpoolDirectory.Boot boot =
        new SpoolDirectory.Boot(kernel, id, last.map(SpoolDirectory.Boot::tag).orElse(fresh));
    directory.setBoot(boot);
    return boot;
  }

  /** As {@link Builder#open}, with every default. */
  public static Spool open(Path directory) throws IOException {
    return builder(directory).open();
  }

  /** Begins to describe the spool in this directory. */
  public static Builder builder(Path directory) {
    return new Builder(directory);
  }

  /**
   * Kills every task and hook of a spool that no agent has open, ends its keepers and removes its
   * cgroups. Does nothing if there is no such directory.
   *
   * @throws IOException if the spool is in use, or a process has survived
   */
  public static void killAll(Path directory) throws IOException {
    if (!Files.exists(directory)) {
      return;
    }
    try (SpoolDirectory locked = SpoolDirectory.lock(directory)) {
      Optional<SpoolDirectory.Boot> boot = locked.boot();
      List<String> survivors =
          boot.isEmpty() ? List.of() : SpoolKiller.killAll(locked, boot.get().tag());
      if (!survivors.isEmpty()) {
        throw new IOException(
            "in the spool "
                + directory
                + ", these have survived SIGKILL: "
                + String.join(", ", survivors));
      }
    }
  }

  /**
   * As {@link #killAll(Path)}, for a spool that has been deleted. It kills what any spool of this
   * {@linkplain Builder#node node} still runs, unless an agent has that spool open, and removes
   * those of their cgroups that are below this JVM's.
   */
  public static void killLost(String node) throws IOException {
    LostSpools.clear(node);
  }

  /** The agent's journal. It survives the agent's death, and is empty in a new boot. */
  public StateStore store() {
    return journal;
  }

  /** The boot that the journal and the tasks belong to. */
  public String bootId() {
    return bootId;
  }

  /**
   * The tracker for steps, named {@code cgroup} or {@code pgid}. Under root it runs each job as its
   * {@linkplain dev.muster.api.JobSpec#user() user}, and one with none as root; otherwise it
   * refuses other users' jobs. A stream that a task would {@linkplain
   * dev.muster.api.Redirect#inherit() inherit} is discarded.
   */
  public ProcessTracker tracker() {
    return trackers.getFirst();
  }

  /**
   * Takes on a builder's tracker, limits and GPUs, and nothing else of it. If they differ from the
   * present ones, {@link #tracker()} gives a new tracker from now on, for {@code
   * Agent.replacePlugins}. The earlier one goes on working as it did.
   *
   * @throws UnsupportedOperationException if the tracker does not work here, saying why
   */
  public synchronized void reconfigure(Builder builder) {
    if (!builder.containment().equals(containment)) {
      Optional<Caveat> whyNoCgroups = builder.whyNoCgroups();
      backend.reconfigure(builder.settings(whyNoCgroups.isEmpty()).cgroups());
      containment = builder.containment();
      addTracker(whyNoCgroups, builder.gpus.isPresent());
    }
  }

  /**
   * The tracker for {@link ScriptHook} and {@link ScriptFeatures}. Its processes run as the agent's
   * user. Closing the spool kills them; if the agent dies, the next opening does.
   */
  public LocalTracker hookTracker() {
    return hookTracker;
  }

  /**
   * Called just before {@link #close}, has the tasks wait this long for the next agent, in place of
   * the {@linkplain Builder#agentTimeout agent timeout}.
   */
  public void keepTasksFor(Duration time) {
    backend.setAgentTimeout(time.isNegative() ? Duration.ZERO : time);
  }

  /** Gives the directory up. The tasks run on, for the next agent. Harmless if repeated. */
  @Override
  public void close() {
    hookTracker.close();
    trackers.forEach(SpoolTracker::close);
    backend.close();
    journal.close();
    directory.close();
  }

  @Override
  public String toString() {
    return "Spool[" + directory.path() + "]";
  }

  /** Collects a spool's settings. */
  public static final class Builder {
    private static final List<String> TRACKERS = List.of("automatic", "cgroup", "pgid");

    private final Path directory;
    private final Set<CgroupLimit> limits = EnumSet.allOf(CgroupLimit.class);
    private Optional<Supplier<Map<Integer, Path>>> gpus = Optional.empty();
    private @Nullable String bootId;
    private @Nullable String node;
    private String tracker = "automatic";
    private Duration claimTimeout = Duration.ofMinutes(5);
    private Duration agentTimeout = Duration.ofHours(1);
    private Duration keeperTick = Duration.ofSeconds(5);
    private Duration keeperIdle = Duration.ofMinutes(1);
    private SpareCgroups.Threshold reuse = SpareCgroups.Threshold.DEFAULT;

    private Builder(Path directory) {
      this.directory = requireNonNull(directory);
    }

    /**
     * A boot id in place of the kernel's, for nodes that share a machine and only pretend to
     * reboot. If it is not the spool's last, whatever that boot left running is killed.
     */
    public Builder bootId(String bootId) {
      if (bootId.isEmpty() || bootId.chars().anyMatch(Character::isISOControl)) {
        throw new IllegalArgumentException("a boot id must be one line of text");
      }
      this.bootId = bootId;
      return this;
    }

    /**
     * Text that tells the node from every other that could be on this machine, in any cluster; by
     * default the directory's path. What an earlier spool of the same node still runs is killed,
     * since its jobs are about to be requeued.
     */
    public Builder node(String identity) {
      node = requireNonNull(identity);
      return this;
    }

    /** {@code cgroup}, {@code pgid}, or by default {@code automatic}: the first that works. */
    public Builder tracker(String name) {
      if (!TRACKERS.contains(name)) {
        throw new IllegalArgumentException(
            "a spool's tracker is one of " + TRACKERS + ", not " + name);
      }
      tracker = name;
      return this;
    }

    /** Whether a {@code cgroup} tracker enforces this limit where it can; by default it does. */
    public Builder limit(CgroupLimit limit, boolean enforced) {
      if (enforced) {
        limits.add(limit);
      } else {
        limits.remove(limit);
      }
      return this;
    }

    /**
     * Has a {@code cgroup} tracker {@linkplain ProcessTrackers#cgroup(Set, Supplier) fence off}
     * these GPUs.
     */
    public Builder gpus(Supplier<Map<Integer, Path>> files) {
      gpus = Optional.of(files);
      return this;
    }

    /**
     * How long after the opening an earlier agent's steps can be recovered; then they are killed. 5
     * minutes by default.
     */
    public Builder claimTimeout(Duration timeout) {
      claimTimeout = checked(timeout);
      return this;
    }

    /**
     * How long tasks run on while no agent has the spool open; then they are killed. An hour by
     * default.
     */
    public Builder agentTimeout(Duration timeout) {
      agentTimeout = checked(timeout);
      return this;
    }

    private static Duration checked(Duration timeout) {
      if (timeout.compareTo(Duration.ofMillis(1)) < 0
          || timeout.compareTo(Duration.ofDays(365)) > 0) {
        throw new IllegalArgumentException("a timeout is from 1 ms to 365 days, not " + timeout);
      }
      return timeout;
    }

    Builder keeperTiming(Duration tick, Duration idle) {
      keeperTick = tick;
      keeperIdle = idle;
      return this;
    }

    /** For tests: cgroups serve again while so many steps end in each period. */
    Builder reuseCgroupsAt(int ends, Duration period) {
      reuse = new SpareCgroups.Threshold(ends, period);
      return this;
    }

    private List<Object> containment() {
      return List.of(tracker, Set.copyOf(limits), gpus);
    }

    private SpoolBackend.Settings settings(boolean usesCgroups) {
      Limits enforced = ProcessTrackers.limits(limits);
      return new SpoolBackend.Settings(
          usesCgroups
              ? Optional.of(gpus.map(enforced::fencing).orElse(enforced))
              : Optional.empty(),
          reuse,
          claimTimeout,
          new Keepers.Timing(keeperTick, keeperIdle, agentTimeout));
    }

    /** Why containers cannot be cgroups; empty if they can. Making a tracker tries it out. */
    private Optional<Caveat> whyNoCgroups() {
      Caveat why = ProcessTrackers.chosen("pgid");
      if (!tracker.equals("pgid")) {
        try {
          ProcessTrackers.cgroup().close();
          return Optional.empty();
        } catch (UnsupportedOperationException e) {
          // Both trackers need native code, and only the first attempt tells why it cannot load.
          if (tracker.equals("cgroup") || e.getCause() instanceof LinkageError) {
            throw e;
          }
          why = ProcessTrackers.forced(e);
        }
      }
      ProcessTrackers.processGroup().close();
      return Optional.of(why);
    }

    /**
     * Makes the directory if need be, makes it private, and locks it.
     *
     * @throws IOException if another agent has it, if other users could change it, if it is of a
     *     later version, or if it has steps under a keeper whose protocol this version does not
     *     speak
     * @throws UnsupportedOperationException if the tracker does not work here, saying why
     */
    public Spool open() throws IOException {
      SpoolDirectory locked = SpoolDirectory.lock(directory);
      try {
        return new Spool(locked, this);
      } catch (IOException | RuntimeException e) {
        locked.close();
        throw e;
      }
    }
  }
}
