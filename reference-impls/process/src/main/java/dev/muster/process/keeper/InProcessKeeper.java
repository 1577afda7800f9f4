package dev.muster.process.keeper;

import dev.muster.process.launch.Launch;
import dev.muster.process.launch.Placement;
import dev.muster.process.launch.ScriptFiles;
import dev.muster.process.linux.DirectSpawn;
import dev.muster.process.linux.NativeRuntime;
import dev.muster.spi.proctrack.TaskListener;
import java.util.List;
import java.util.Optional;
import java.util.function.IntConsumer;

/** The keeper whose tasks are children of this JVM. It waits only for pids that it spawned. */
public final class InProcessKeeper implements Keeper {
  private final NativeRuntime runtime;
  private final Environments environments;
  private final OpenFileLimit openFiles;
  private final ScriptFiles scripts;
  private final boolean direct;

  /** A keeper whose tasks inherit these {@code NAME=value} entries, if they inherit. */
  public InProcessKeeper(NativeRuntime runtime, List<String> environment) {
    this(runtime, environment, OpenFileLimit.fixed(), ScriptFiles.NEVER_REUSED);
  }

  /** The same in a JVM that is a keeper and nothing else. */
  public InProcessKeeper(
      NativeRuntime runtime,
      List<String> environment,
      OpenFileLimit openFiles,
      ScriptFiles scripts) {
    this(runtime, environment, openFiles, scripts, DirectSpawn.works());
  }

  /** Unless it is direct, it starts every task with posix_spawn. */
  InProcessKeeper(
      NativeRuntime runtime,
      List<String> environment,
      OpenFileLimit openFiles,
      ScriptFiles scripts,
      boolean direct) {
    this.direct = direct;
    this.scripts = scripts;
    this.openFiles = openFiles;
    this.runtime = runtime;
    environments = new Environments(environment);
  }

  @Override
  public TaskGroup keep(Launch launch, Optional<IntConsumer> move, TaskListener listener) {
    return keepGated(launch, move.map(InProcessKeeper::gateAction), listener);
  }

  @Override
  public boolean placesTasks() {
    return direct;
  }

  private static GateAction gateAction(IntConsumer move) {
    return (fifoName, candidates) -> move.accept(GatedChildren.find(fifoName, candidates));
  }

  /** As {@link #keep}, for a keeper that may neither see nor move its children itself. */
  public TaskGroup keepGated(
      Launch launch, Optional<GateAction> gateAction, TaskListener listener) {
    Placement placement = launch.settings().placement();
    // An agent that has clone3 may get a keeper whose own trial of it has failed.
    Optional<GateAction> atGate =
        direct || placement.equals(Placement.NONE)
            ? gateAction
            : Optional.of(gateAction(pid -> CgroupMove.placeKeepingAffinity(pid, placement)));
    return new ChildTasks(
        launch,
        listener,
        each ->
            atGate.isEmpty() && direct
                ? new DirectSpawner(each, environments, runtime.parents(), openFiles)
                : new PosixSpawner(each, environments, atGate, runtime, openFiles),
        openFiles,
        scripts,
        runtime);
  }
}
