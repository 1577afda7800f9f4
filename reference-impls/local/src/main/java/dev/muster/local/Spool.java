package dev.muster.local;

import static java.util.Objects.requireNonNull;

import dev.muster.api.spi.StateStore;
import dev.muster.local.spool.FileJournal;
import dev.muster.local.spool.SpoolDirectory;
import dev.muster.spi.proctrack.ProcessTracker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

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
  private static final String JOURNAL = "journal";

  private final SpoolDirectory directory;
  private final String bootId;
  private final FileJournal journal;
  private final LocalTracker tracker;
  private final LocalTracker hookTracker;

  private Spool(SpoolDirectory directory, Builder settings) throws IOException {
    this.directory = directory;
    String kernel = SpoolDirectory.kernelBootId();
    bootId = settings.bootId == null ? kernel : settings.bootId;
    if (directory.boot().filter(boot -> boot.id().equals(bootId)).isEmpty()) {
      directory.empty(JOURNAL);
      String tag = "%016X".formatted(ThreadLocalRandom.current().nextLong());
      directory.setBoot(new SpoolDirectory.Boot(kernel, bootId, tag));
    }
    journal = new FileJournal(directory.part(JOURNAL));
    tracker = settings.newTracker();
    hookTracker = settings.newTracker();
  }

  /** As {@link Builder#open}, with every default. */
  public static Spool open(Path directory) throws IOException {
    return builder(directory).open();
  }

  /** As {@link Builder#open}, with this {@linkplain Builder#bootId boot id}. */
  public static Spool open(Path directory, String bootId) throws IOException {
    return builder(directory).bootId(bootId).open();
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
    if (Files.exists(directory)) {
      SpoolDirectory.lock(directory).close();
    }
  }

  /** The agent's journal. It survives the agent's death, and is empty in a new boot. */
  public StateStore store() {
    return journal;
  }

  /** The boot that the journal and the tasks belong to. */
  public String bootId() {
    return bootId;
  }

  /** The tracker for steps, named {@code cgroup} or {@code pgid}. */
  public ProcessTracker tracker() {
    return tracker;
  }

  /**
   * The tracker for {@link ScriptHook} and {@link ScriptFeatures}. Its processes run as the agent's
   * user. Closing the spool kills them; if the agent dies, the next opening does.
   */
  public LocalTracker hookTracker() {
    return hookTracker;
  }

  /** Gives the directory up. The tasks run on, for the next agent. Harmless if repeated. */
  @Override
  public void close() {
    hookTracker.close();
    tracker.close();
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
    private @Nullable String bootId;
    private String tracker = "automatic";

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

    private LocalTracker newTracker() {
      return switch (tracker) {
        case "cgroup" -> ProcessTrackers.cgroup();
        case "pgid" -> ProcessTrackers.processGroup();
        default -> ProcessTrackers.automatic();
      };
    }

    /**
     * Makes the directory if need be, makes it private, and locks it.
     *
     * @throws IOException if another agent has it, if other users could change it, or if it is of a
     *     later version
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
