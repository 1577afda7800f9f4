package dev.muster.process.container;

import dev.muster.process.keeper.GatedChildren;
import dev.muster.process.launch.TempFiles;
import dev.muster.process.linux.OsException;
import dev.muster.process.procfs.JvmId;
import dev.muster.process.procfs.ProcFiles;
import dev.muster.process.threads.Deadline;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Names the cgroup trees that last as long as their JVM, and clears away those of dead ones. */
final class AbandonedTrees {
  private static final Logger LOG = LoggerFactory.getLogger(AbandonedTrees.class);
  private static final Pattern NAME = Pattern.compile("muster-(" + JvmId.PATTERN + ")-[0-9a-f]{8}");
  private static final Duration TIMEOUT = Duration.ofSeconds(1);
  private static final long PAUSE_NANOS = 2_000_000;

  private AbandonedTrees() {}

  static String newName() {
    return "muster-%s-%08x".formatted(JvmId.self(), ThreadLocalRandom.current().nextInt());
  }

  /**
   * Looks beside this JVM's trees, for those of its own user. Survivors wait for the next sweep.
   */
  static void sweep(Delegation delegation) {
    Deadline deadline = Deadline.after(TIMEOUT);
    sweep(delegation.tracking(), tree -> kill(tree, deadline));
    for (CgroupController controller : CgroupController.values()) {
      delegation.v1(controller.kernelName).ifPresent(parent -> sweep(parent, tree -> {}));
    }
  }

  private static void sweep(Path parent, Consumer<Path> empty) {
    try (DirectoryStream<Path> trees = Files.newDirectoryStream(parent, "muster-*")) {
      for (Path tree : trees) {
        Matcher name = NAME.matcher(String.valueOf(tree.getFileName()));
        if (name.matches() && isOurs(tree) && JvmId.parse(name.group(1)).hasEnded()) {
          LOG.info("Clearing away the cgroup {}, whose JVM has ended", tree);
          GatedChildren.clearAfter(JvmId.parse(name.group(1)), TempFiles.directory());
          empty.accept(tree);
          Cgroup.removeTree(tree);
        }
      }
    } catch (IOException | RuntimeException e) {
      LOG.debug("Cannot sweep {}: {}", parent, e.toString());
    }
  }

  private static boolean isOurs(Path tree) {
    try {
      return Files.getAttribute(tree, "unix:uid").equals(ProcFiles.ownUid());
    } catch (IOException removedMeanwhile) {
      return false;
    }
  }

  private static void kill(Path tree, Deadline deadline) {
    try {
      CgroupProcesses.killEach(tree);
      while (!CgroupProcesses.pids(tree).isEmpty() && !deadline.hasPassed()) {
        LockSupport.parkNanos(PAUSE_NANOS);
      }
    } catch (UncheckedIOException | OsException e) {
      LOG.debug("Cannot empty {}, which another JVM may have swept: {}", tree, e.toString());
    }
  }
}
