package dev.muster.process.container;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The service or scope that this JVM runs in. systemd owns every cgroup of its machine, except
 * those below a unit that has {@code Delegate=}.
 *
 * @param cgroup the unit's cgroup, or the JVM's own if that is in no unit
 * @param stopsOnOomKill whether systemd ends the unit when the kernel kills any process in it
 */
record SystemdUnit(Path cgroup, boolean delegated, boolean stopsOnOomKill) {
  private static final Logger LOG = LoggerFactory.getLogger(SystemdUnit.class);
  private static final Pattern UNIT = Pattern.compile(".+\\.(service|scope)");
  private static final Pattern IN_USER_MANAGER = Pattern.compile(".*/user@[0-9]+\\.service/.+");
  private static final long ANSWER_SECONDS = 30;

  /** Finds this JVM's unit. There is none if systemd does not own its cgroup. */
  static Optional<SystemdUnit> of(OwnCgroup own) {
    Optional<Path> unit = upFrom(own.systemdName()).filter(SystemdUnit::isUnit).findFirst();
    if (unit.isEmpty()) {
      return Files.isDirectory(Path.of("/run/systemd/system"))
          ? Optional.of(
              new SystemdUnit(
                  own.systemdName(), isMarked(own.v2().map(Delegation::parentFor)), false))
          : Optional.empty();
    }
    List<String> properties = ask(unit.get());
    if (!properties.contains("ControlGroup=" + unit.get())) {
      // A sandbox or a container may keep systemd out of reach.
      Optional<Path> directory =
          own.v2().flatMap(leaf -> upFrom(leaf).filter(SystemdUnit::isUnit).findFirst());
      return Optional.of(new SystemdUnit(unit.get(), isMarked(directory), false));
    }
    // systemd hears of such kills only from the memory controller of version 2.
    boolean stops =
        own.v1(CgroupController.MEMORY.kernelName).isEmpty()
            && (properties.contains("OOMPolicy=stop") || properties.contains("OOMPolicy=kill"));
    return Optional.of(new SystemdUnit(unit.get(), properties.contains("Delegate=yes"), stops));
  }

  /** The unit's name, or else the cgroup's. */
  String name() {
    return isUnit(cgroup) ? String.valueOf(cgroup.getFileName()) : cgroup.toString();
  }

  /** Whether a directory, of any hierarchy, is the unit's or lies below it. */
  boolean holds(Path directory) {
    return !isUnit(cgroup) || upFrom(directory).anyMatch(each -> each.endsWith(name()));
  }

  private static Stream<Path> upFrom(Path path) {
    return Stream.iterate(path, each -> each != null, Path::getParent);
  }

  private static boolean isUnit(Path cgroup) {
    return UNIT.matcher(String.valueOf(cgroup.getFileName())).matches();
  }

  /** Since version 251, systemd marks the cgroups that it has delegated. */
  private static boolean isMarked(Optional<Path> directory) {
    try {
      return directory.isPresent()
          && Arrays.equals(
              (byte[]) Files.getAttribute(directory.get(), "user:delegate"), new byte[] {'1'});
    } catch (IOException | UnsupportedOperationException | IllegalArgumentException unmarked) {
      return false;
    }
  }

  /** The unit's properties as lines of {@code NAME=value}, or whatever was said instead. */
  private static List<String> ask(Path unit) {
    ProcessBuilder systemctl =
        new ProcessBuilder(
                "systemctl",
                IN_USER_MANAGER.matcher(unit.toString()).matches() ? "--user" : "--system",
                "show",
                "--property=ControlGroup,Delegate,OOMPolicy",
                "--",
                // systemd puts this before a name that the kernel could take for one of its files.
                String.valueOf(unit.getFileName()).replaceFirst("^_", ""))
            .redirectErrorStream(true);
    try {
      Process process = systemctl.start();
      try (InputStream answer = process.getInputStream()) {
        if (process.waitFor(ANSWER_SECONDS, TimeUnit.SECONDS)) {
          return new String(answer.readAllBytes(), UTF_8).lines().toList();
        }
      } finally {
        process.destroyForcibly();
      }
    } catch (IOException e) {
      LOG.debug("Cannot ask systemd about {}: {}", unit, e.toString());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    return List.of();
  }
}
