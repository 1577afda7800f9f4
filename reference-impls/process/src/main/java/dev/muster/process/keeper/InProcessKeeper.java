package dev.muster.process.keeper;

import dev.muster.process.launch.Launch;
import dev.muster.process.linux.NativeKit;
import dev.muster.spi.proctrack.TaskListener;
import java.util.List;
import java.util.Optional;
import java.util.function.IntConsumer;

/** The keeper whose tasks are children of this JVM. It waits only for pids that it spawned. */
public final class InProcessKeeper implements Keeper {
  private final NativeKit kit;
  private final Environments environments;

  /** A keeper whose tasks inherit these {@code NAME=value} entries, if they inherit. */
  public InProcessKeeper(NativeKit kit, List<String> environment) {
    this.kit = kit;
    environments = new Environments(environment);
  }

  @Override
  public TaskGroup keep(Launch launch, Optional<IntConsumer> move, TaskListener listener) {
    return keepWithUsher(launch, move.map(InProcessKeeper::usher), listener);
  }

  private static Usher usher(IntConsumer move) {
    return (badge, candidates) -> move.accept(Badges.wearer(badge, candidates));
  }

  /** As {@link #keep}, for a keeper that may neither see nor move its children itself. */
  public TaskGroup keepWithUsher(Launch launch, Optional<Usher> usher, TaskListener listener) {
    return new Children(
        launch,
        listener,
        each -> new Spawner(each, environments, usher, kit),
        kit.poller(),
        kit.workers());
  }
}
