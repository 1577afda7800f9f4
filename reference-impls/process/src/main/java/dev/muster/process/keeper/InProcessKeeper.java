package dev.muster.process.keeper;

import dev.muster.process.launch.Launch;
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

  /** A keeper whose tasks inherit these {@code NAME=value} entries, if they inherit. */
  public InProcessKeeper(NativeRuntime runtime, List<String> environment, OpenFileLimit openFiles) {
    this.openFiles = openFiles;
    this.runtime = runtime;
    environments = new Environments(environment);
  }

  @Override
  public TaskGroup keep(Launch launch, Optional<IntConsumer> move, TaskListener listener) {
    return keepGated(launch, move.map(InProcessKeeper::gateAction), listener);
  }

  private static GateAction gateAction(IntConsumer move) {
    return (fifoName, candidates) -> move.accept(GatedChildren.find(fifoName, candidates));
  }

  /** As {@link #keep}, for a keeper that may neither see nor move its children itself. */
  public TaskGroup keepGated(
      Launch launch, Optional<GateAction> gateAction, TaskListener listener) {
    return new ChildTasks(
        launch,
        listener,
        each -> new Spawner(each, environments, gateAction, runtime, openFiles),
        openFiles,
        runtime);
  }
}
