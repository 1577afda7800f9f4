package dev.muster.local.keeper;

import dev.muster.api.OsText;
import dev.muster.local.launch.Command;
import dev.muster.local.launch.Launch;
import dev.muster.local.linux.Fds;
import dev.muster.local.linux.OsException;
import dev.muster.local.linux.Spawn;
import dev.muster.spi.proctrack.StartException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

/** Turns one launch's tasks into processes. Used by one thread. */
final class Spawner {
  private static final int STANDARD_STREAMS = 3;
  private static final int BUSY_ATTEMPTS = 50;
  private static final long BUSY_PAUSE_NANOS = 2_000_000;

  private final boolean inherit;
  private final Environments environments;
  private final Optional<Supplier<CgroupGate>> gates;
  private final Map<String, String> executableByPath = new HashMap<>();

  Spawner(Launch launch, Environments environments, Optional<Supplier<CgroupGate>> gates) {
    this.inherit = launch.inheritsEnvironment();
    this.environments = environments;
    this.gates = gates;
  }

  /** Starts a task on these three descriptors, and gives its pid. */
  int spawn(Command command, Launch.Task task, int directory, int[] streams) {
    String executable =
        executableByPath.computeIfAbsent(
            environments.path(task.environment(), inherit), path -> find(command, path, directory));
    List<byte[]> arguments = command.words().stream().map(OsText::encode).toList();
    List<byte[]> environment = environments.entries(task.environment(), inherit);
    for (int attempt = 1; ; attempt++) {
      try (Spawn spawn = new Spawn()) {
        prepare(spawn, directory, streams);
        if (gates.isEmpty()) {
          return spawn.run(executable, arguments, environment);
        }
        try (CgroupGate gate = gates.get().get()) {
          return gate.pass(spawn, () -> spawn.run(executable, arguments, environment));
        }
      } catch (OsException e) {
        // A program that the host has just written is busy while any half-spawned child still
        // holds a copy of the descriptor that wrote it.
        if (e.errno() != OsException.ETXTBSY || attempt == BUSY_ATTEMPTS) {
          throw Faults.cannotRun(command, e);
        }
        LockSupport.parkNanos(BUSY_PAUSE_NANOS);
      }
    }
  }

  private static void prepare(Spawn spawn, int directory, int[] streams) {
    if (directory != Fds.CURRENT_DIRECTORY) {
      spawn.changeDirectory(directory);
    }
    for (int fd = 0; fd < STANDARD_STREAMS; fd++) {
      if (streams[fd] != fd) {
        spawn.duplicate(streams[fd], fd);
      }
    }
    spawn.closeFrom(STANDARD_STREAMS);
  }

  /** Searches as a shell does. The C library would use this JVM's PATH, not the task's. */
  private static String find(Command command, String path, int directory) {
    if (!command.isSearched()) {
      return command.name();
    }
    List<String> candidates = command.candidates(path);
    for (String file : candidates) {
      if (Fds.isExecutable(directory, file) && !Fds.exists(directory, file + "/")) {
        return file;
      }
    }
    if (candidates.stream().anyMatch(file -> Fds.exists(directory, file))) {
      throw Faults.cannotRun(command, new OsException(OsException.EACCES));
    }
    throw StartException.notFound(
        command.cannotRun(new OsException(OsException.ENOENT).text() + " in PATH=" + path));
  }
}
