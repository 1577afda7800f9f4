package dev.muster.process.spool;

import static java.util.Objects.requireNonNull;

import dev.muster.api.OsText;
import dev.muster.api.Signal;
import dev.muster.process.container.CgroupTree;
import dev.muster.process.container.Delegation;
import dev.muster.process.container.OwnCgroup;
import dev.muster.process.container.Sessions;
import dev.muster.process.linux.Processes;
import dev.muster.process.procfs.ProcFiles;
import dev.muster.process.procfs.ProcStat;
import dev.muster.process.procfs.ProcessId;
import dev.muster.process.threads.Deadline;
import dev.muster.spi.proctrack.StartException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Kills what a node's earlier spools still run on this machine. Their records are gone, so no agent
 * will adopt those tasks, and the controller requeues their jobs.
 *
 * <p>The tags of one node's spools begin alike. A tag shows in a keeper's arguments, in the marker
 * of a {@code pgid} task and in the cgroup of any other. Forging a tag only gets the forger's
 * process killed.
 */
public final class LostSpools {
  private static final Logger LOG = LoggerFactory.getLogger(LostSpools.class);
  private static final Duration TIMEOUT = Duration.ofSeconds(10);
  private static final int NODE_DIGITS = 16;

  /** The text before a tag in each file under /proc/PID. A tag anywhere else does not count. */
  private static final Map<String, String> PREFIXES =
      Map.of("cgroup", "/muster-spool-", "environ", "MUSTER_CONTAINER_", "cmdline", "/keepers\0");

  private final Map<String, Pattern> tags = new HashMap<>();

  /** This spool's tag, and that of any in whose job this very JVM runs. */
  private final Set<String> spared = new HashSet<>();

  private boolean cleared;

  LostSpools(String tag) {
    String node = Pattern.quote(tag.substring(0, Math.min(tag.length(), NODE_DIGITS)));
    PREFIXES.forEach(
        (file, prefix) -> tags.put(file, Pattern.compile(prefix + "(" + node + "[0-9A-F]{16})")));
    spared.add(tag);
    tagsOf((int) ProcessHandle.current().pid()).forEach(spared::add);
  }

  /** A tag that no other spool has, for the node that this text stands for. */
  public static String newTag(String node) {
    UUID digest = UUID.nameUUIDFromBytes(OsText.encode(ProcFiles.ownUid() + " " + node));
    return "%016X".formatted(digest.getMostSignificantBits()) + Sessions.newTag();
  }

  /** Kills what the node's spools that no agent has open still run, and removes their cgroups. */
  public static void clear(String node) throws IOException {
    LostSpools lost = new LostSpools(newTag(node));
    lost.clearAbandoned();
    Delegation delegation;
    try {
      delegation = Delegation.of(OwnCgroup.read());
    } catch (IllegalStateException noCgroups) {
      return;
    }
    CgroupTree.removeAll(delegation, lost::isAbandoned);
  }

  /** Spares the spools that an agent has open, since the controller may side with that agent. */
  void clearAbandoned() {
    Map<String, Boolean> open = new HashMap<>();
    kill(tag -> !open.computeIfAbsent(tag, LostSpools::isOpen));
  }

  /** Whether a cgroup tree is that of an earlier spool which no agent has open. */
  boolean isAbandoned(Path tree) {
    return tagsIn("cgroup", "/" + tree.getFileName())
        .anyMatch(tag -> !spared.contains(tag) && !isOpen(tag));
  }

  /**
   * Kills what even open spools of the node run, since an agent that has been given work is the one
   * that the controller chose. Throws {@link StartException} if a process survives.
   */
  synchronized void clearAll() {
    List<ProcStat> survivors = cleared ? List.of() : kill(tag -> true);
    if (!survivors.isEmpty()) {
      throw StartException.nodeFault(
          "pid " + survivors.get(0).pid() + ", of an earlier spool, has survived SIGKILL");
    }
    cleared = true;
  }

  /**
   * Kills the processes of the chosen tags, and returns those that are still there at the deadline.
   */
  private List<ProcStat> kill(Predicate<String> toKill) {
    Deadline deadline = Deadline.after(TIMEOUT);
    List<ProcStat> found = find(toKill);
    if (!found.isEmpty()) {
      LOG.warn("Killing {} processes that an earlier spool of this node has left", found.size());
    }
    while (!found.isEmpty() && !deadline.hasPassed()) {
      found.forEach(process -> Processes.signal(process, Signal.KILL));
      found.forEach(process -> Processes.awaitEnd(ProcessId.of(process), deadline));
      found = find(toKill);
    }
    return found;
  }

  /** Finds the processes that have such a tag, their descendants, and their sessions' members. */
  private List<ProcStat> find(Predicate<String> toKill) {
    Map<Integer, ProcStat> found = new HashMap<>();
    List<ProcStat> others = new ArrayList<>();
    for (int pid : ProcFiles.allPids()) {
      ProcStat process = ProcStat.read(pid);
      if (process == null || process.isDead() || pid == ProcessHandle.current().pid()) {
        continue;
      }
      if (tagsOf(pid).anyMatch(tag -> !spared.contains(tag) && toKill.test(tag))) {
        found.put(pid, process);
      } else {
        others.add(process);
      }
    }
    do {
      others.stream()
          .filter(other -> found.containsKey(other.parent()) || found.containsKey(other.session()))
          .forEach(relative -> found.put(relative.pid(), relative));
    } while (others.removeIf(other -> found.containsKey(other.pid())));
    return List.copyOf(found.values());
  }

  private Stream<String> tagsOf(int pid) {
    return tags.keySet().stream()
        .flatMap(file -> tagsIn(file, OsText.decode(ProcFiles.readIfPossible(pid, file))));
  }

  private Stream<String> tagsIn(String file, String text) {
    return requireNonNull(tags.get(file)).matcher(text).results().map(match -> match.group(1));
  }

  /** A descriptor still names its file after the spool has been deleted. */
  private static boolean isOpen(String tag) {
    String file = "/" + SpoolDirectory.tagFile(tag);
    int self = ProcFiles.ownUid();
    for (int pid : ProcFiles.allPids()) {
      Path descriptors = ProcFiles.path(pid, "fd");
      String[] numbers = ProcFiles.uid(pid) == self ? descriptors.toFile().list() : null;
      if (numbers != null
          && Stream.of(numbers).anyMatch(fd -> target(descriptors.resolve(fd)).contains(file))) {
        return true;
      }
    }
    return false;
  }

  private static String target(Path descriptor) {
    try {
      return Files.readSymbolicLink(descriptor).toString();
    } catch (IOException closedMeanwhile) {
      return "";
    }
  }
}
