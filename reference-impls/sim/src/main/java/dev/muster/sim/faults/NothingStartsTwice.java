package dev.muster.sim.faults;

import dev.muster.api.StepId;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.HookRequest;
import dev.muster.sim.Observation;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;

/** A task or hook starts at most once for each attempt, even across restarts and reboots. */
final class NothingStartsTwice implements Invariant {
  private record TaskStart(Attempt attempt, StepId step, int rank) {}

  private record HookStart(Attempt attempt, String node, HookPoint point, Optional<StepId> step) {}

  private final World world;
  private final Set<Object> started = new HashSet<>();

  NothingStartsTwice(World world) {
    this.world = world;
  }

  @Override
  public void observe(Observation seen) {
    if (seen.kind() == Observation.Kind.TASK_STARTED) {
      once(
          seen,
          new TaskStart(
              Attempt.of(seen), seen.step().orElseThrow().id(), seen.rank().orElseThrow()));
    } else if (seen.kind() == Observation.Kind.HOOK_STARTED && seen.job().isPresent()) {
      HookRequest hook = seen.hook().orElseThrow();
      once(seen, new HookStart(Attempt.of(seen), seen.machine(), hook.point(), hook.step()));
    }
  }

  private void once(Observation seen, Object start) {
    if (!started.add(start)) {
      world.violation("for the second time: " + seen);
    }
  }
}
