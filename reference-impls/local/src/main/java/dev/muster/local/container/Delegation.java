package dev.muster.local.container;

import static java.util.Objects.requireNonNull;

import dev.muster.local.linux.Fds;
import dev.muster.local.linux.OsException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes controllers of version 2 available below this JVM's cgroup. */
final class Delegation {
  private static final Logger LOG = LoggerFactory.getLogger(Delegation.class);

  /** Only a cgroup with no process can pass controllers down, so the JVM steps aside into this. */
  private static final String LEAF = "muster-agent";

  private Delegation() {}

  /** Where a JVM in this cgroup makes its own. */
  static Path parentFor(Path own) {
    return own.endsWith(LEAF) ? requireNonNull(own.getParent()) : own;
  }

  /** Enables those of the controllers that it can for the cgroup's children, and says which. */
  static List<String> enable(Path parent, List<String> wanted) {
    if (wanted.isEmpty()) {
      return wanted;
    }
    try {
      List<String> offered = words(parent.resolve("cgroup.controllers"));
      List<String> usable = wanted.stream().filter(offered::contains).toList();
      if (!words(parent.resolve("cgroup.subtree_control")).containsAll(usable)) {
        stepAside(parent);
        passDown(parent, usable);
      }
      return usable;
    } catch (IOException | OsException e) {
      LOG.warn("Cannot enable controllers below the cgroup {}: {}", parent, e.getMessage());
      return List.of();
    }
  }

  private static void stepAside(Path parent) throws IOException {
    if (!Files.exists(parent.resolve("cgroup.type"))) {
      return; // The root cgroup, to which the rule does not apply.
    }
    String self = Long.toString(ProcessHandle.current().pid());
    List<String> processes = words(parent.resolve("cgroup.procs"));
    if (!processes.stream().allMatch(self::equals)) {
      throw new IOException("other processes share it");
    }
    if (!processes.isEmpty()) {
      Fds.writeControl(Files.createDirectories(parent.resolve(LEAF)).resolve("cgroup.procs"), self);
    }
  }

  static void passDown(Path cgroup, List<String> controllers) {
    if (!controllers.isEmpty()) {
      Fds.writeControl(
          cgroup.resolve("cgroup.subtree_control"), "+" + String.join(" +", controllers));
    }
  }

  private static List<String> words(Path file) throws IOException {
    return Pattern.compile("\\s+")
        .splitAsStream(Files.readString(file))
        .filter(word -> !word.isEmpty())
        .toList();
  }
}
