package dev.muster.process.keeper;

import static java.util.Objects.requireNonNull;

import dev.muster.api.ResourceLimit;
import dev.muster.process.launch.Launch;
import dev.muster.process.launch.Placement;
import dev.muster.process.launch.ProcessSettings;
import dev.muster.process.linux.DirectSpawn;
import dev.muster.process.linux.Fds;
import dev.muster.process.linux.SpawnThreads;
import dev.muster.process.linux.StringVector;
import dev.muster.spi.proctrack.StartException;
import java.nio.file.Path;
import java.util.List;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.function.BiConsumer;

/** Starts tasks that prepare themselves, and so need no gate, no shell and no thread's settings. */
final class DirectSpawner extends Spawner {
  private final SpawnThreads parents;
  private final ProcessSettings changes;
  private final Placement placement;
  private final OptionalLong openFiles;

  DirectSpawner(
      Launch launch, Environments environments, SpawnThreads parents, OpenFileLimit openFiles) {
    super(launch, environments);
    this.parents = parents;
    this.changes = launch.settings().changes();
    this.placement = launch.settings().placement();
    this.openFiles = openFiles.toRestore();
  }

  @Override
  Spawned spawnOnce(Request request) {
    try {
      DirectSpawn.Started child = parents.call(() -> run(request));
      return new Spawned(child.pid(), OptionalInt.of(child.pidfd()));
    } catch (DirectSpawn.AffinityException e) {
      throw BoundSpawn.failure(requireNonNull(request.cpus()), e.getMessage());
    } catch (DirectSpawn.CgroupException e) {
      throw StartException.nodeFault(String.valueOf(e.getMessage()));
    }
  }

  /**
   * Linux 6.14, and others with its change to {@code cgroup.kill}, can kill every child that is
   * born into another cgroup, if that file of the parent's cgroup has ever been written. A child
   * that moves there is spared. A sandbox may also refuse such a birth and allow the move.
   */
  private DirectSpawn.Started run(Request request) {
    try {
      return run(request, DirectSpawn::into);
    } catch (DirectSpawn.BirthException e) {
      return run(request, DirectSpawn::joinUnified);
    }
  }

  private DirectSpawn.Started run(Request request, BiConsumer<DirectSpawn, Path> enterUnified) {
    int highestFd = request.directory();
    for (int fd : request.streams()) {
      highestFd = Math.max(highestFd, fd);
    }
    DirectSpawn spawn = new DirectSpawn(highestFd);
    if (request.directory() != Fds.CURRENT_DIRECTORY) {
      spawn.changeDirectory(request.directory());
    }
    giveStreams(spawn, request.streams());
    request.terminal().ifPresent(path -> spawn.open(0, path, Fds.O_RDWR));
    List<Path> cgroups = placement.cgroups();
    if (!cgroups.isEmpty()) {
      enterUnified.accept(spawn, cgroups.get(0));
      cgroups.subList(1, cgroups.size()).forEach(spawn::join);
    }
    placement.oomScore().ifPresent(spawn::setOomScore);
    if (request.cpus() != null) {
      spawn.setAffinity(request.cpus()); // After the move, as a cpuset may change them.
    }
    changes.umask().ifPresent(spawn::setUmask);
    if (openFiles.isPresent() && !changes.limits().containsKey(ResourceLimit.NOFILE)) {
      spawn.setSoftLimit(ResourceLimit.NOFILE, openFiles.getAsLong());
    }
    changes.limits().forEach(spawn::setSoftLimit);
    return spawn.run(
        request.executable(), StringVector.of(request.command().words()), request.environment());
  }
}
