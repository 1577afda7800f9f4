package dev.muster.process.spool;

import dev.muster.api.StepId;
import dev.muster.api.spi.StepContext;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.TaskListener;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** The containers that an agent of this process has started or recovered, and not destroyed. */
final class ClaimedContainers {
  private record Run(StepId step, int restarts) {
    static Run of(StepContext step) {
      return new Run(step.id(), step.job().restarts());
    }
  }

  private final Map<Run, RelayedContainer> byRun = new ConcurrentHashMap<>();

  /** Gives the container as the agent is to use it. */
  Container add(StepContext step, Container container, RelayedContainer.Relay relay) {
    Run run = Run.of(step);
    RelayedContainer relayed = new RelayedContainer(container, relay, () -> byRun.remove(run));
    byRun.put(run, relayed);
    return relayed;
  }

  /** Hands a step's container to an agent that has started again in this process. */
  Optional<Container> handOver(StepContext step, TaskListener next) {
    return Optional.ofNullable(byRun.get(Run.of(step))).map(found -> found.handTo(next));
  }
}
