package dev.muster.local.keeper;

import dev.muster.local.launch.Launch;
import dev.muster.spi.proctrack.TaskListener;
import java.nio.file.Path;
import java.util.Optional;

/**
 * Does what only a process's parent can: spawning, pipes and reaping. It also opens all of a job's
 * files. Only plain data and events cross this interface, so a keeper can be another process.
 */
public interface Keeper {
  /**
   * Prepares to keep the tasks of a launch; nothing is opened or started yet.
   *
   * @param cgroup where each task must be before its first instruction, if anywhere
   */
  TaskGroup keep(Launch launch, Optional<Path> cgroup, TaskListener listener);
}
