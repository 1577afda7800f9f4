package dev.muster.process.spool;

import dev.muster.api.Signal;
import dev.muster.process.keeper.detached.Keepers;
import dev.muster.process.launch.ProcessContainer;
import dev.muster.process.launch.Teardown;
import dev.muster.process.linux.NativeRuntime;
import dev.muster.process.threads.Deadline;
import dev.muster.process.threads.Stages;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Kills all that a spool has running. It asks no keeper, so it needs none to be well. */
public final class SpoolKiller {
  private static final Duration TIMEOUT = Duration.ofSeconds(10);

  private SpoolKiller() {}

  /** Gives the names of the containers and keepers that have survived, whose records stay. */
  public static List<String> killAll(SpoolDirectory spool, String tag) throws IOException {
    ContainerRegistry registry = new ContainerRegistry(spool);
    List<ContainerRecord> records = registry.read();
    registry.removeSpareCgroups(records);
    Deadline deadline = Deadline.after(TIMEOUT);
    List<String> survivors = new ArrayList<>();
    try (NativeRuntime runtime = NativeRuntime.start();
        Containers containers = new Containers(runtime, registry, tag)) {
      List<ProcessContainer> found = new ArrayList<>();
      Runnable killTasks =
          () -> {
            for (ContainerRecord record : records) {
              ProcessContainer container =
                  containers.rebuild(
                      record, Optional.empty(), Optional.empty(), Containers.IGNORE_EVENTS);
              found.add(container);
              container.start();
              container.signal(Signal.KILL);
            }
          };
      Keepers.endAll(
              spool.part(SpoolDirectory.KEEPERS),
              spool.part(SpoolDirectory.TEMPORARY),
              killTasks,
              deadline)
          .forEach(pid -> survivors.add("the keeper with pid " + pid));
      records.forEach(containers::clearAfterParent);
      Teardown teardown = new Teardown(runtime.workers());
      deadline.awaitDone(Stages.all(found.stream().map(teardown::clear)));
    }
    records.stream().map(ContainerRecord::name).filter(registry::has).forEach(survivors::add);
    return survivors;
  }
}
