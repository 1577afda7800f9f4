package dev.muster.local.keeper;

import dev.muster.local.launch.Launch;
import dev.muster.local.linux.PidCursor;
import dev.muster.local.linux.Poller;
import dev.muster.local.procfs.ProcEnvironment;
import dev.muster.spi.proctrack.TaskListener;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.Supplier;

/** The keeper whose tasks are children of this JVM. It waits only for pids that it spawned. */
public final class InProcessKeeper implements Keeper {
  private final Poller poller;
  private final PidCursor pids;
  private final Executor workers;
  private final Environments environments = new Environments(ProcEnvironment.own());

  public InProcessKeeper(Poller poller, PidCursor pids, Executor workers) {
    this.poller = poller;
    this.pids = pids;
    this.workers = workers;
  }

  @Override
  public TaskGroup keep(Launch launch, Optional<Path> cgroup, TaskListener listener) {
    Optional<Supplier<CgroupGate>> gates =
        cgroup.map(path -> () -> CgroupGate.to(path, poller, pids, workers));
    return new Children(
        launch, listener, new Spawner(launch, environments, gates), poller, workers);
  }
}
