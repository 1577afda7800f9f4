package dev.muster.sim.faults;

import static java.time.Duration.ofSeconds;

import dev.muster.api.Event;
import dev.muster.api.StepId;
import dev.muster.api.StepState;
import dev.muster.sim.Observation;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/**
 * While the network and the machines are sound, a step's end is known soon after its last
 * process's.
 */
final class ResultsArePrompt implements Invariant {
  private static final Duration SOON = ofSeconds(1);

  private final World world;
  private final Map<StepId, Duration> emptiedAt = new HashMap<>();
  private final Map<StepId, Integer> occupied = new HashMap<>();

  ResultsArePrompt(World world) {
    this.world = world;
  }

  @Override
  public void observe(Observation seen) {
    if (seen.kind() == Observation.Kind.CONTAINER_CREATED) {
      occupied.merge(seen.step().orElseThrow().id(), 1, Integer::sum);
    } else if (seen.kind() == Observation.Kind.CONTAINER_EMPTIED) {
      occupied.merge(seen.step().orElseThrow().id(), -1, Integer::sum);
      emptiedAt.put(seen.step().orElseThrow().id(), seen.time());
    }
  }

  @Override
  public void onEvent(Event event) {
    if (event.type() != Event.Type.STEP_STATE
        || !event.state().orElseThrow().equals(StepState.COMPLETED.name())) {
      return;
    }
    StepId step = event.step().orElseThrow();
    Duration emptied = emptiedAt.remove(step);
    if (emptied != null
        && occupied.getOrDefault(step, 0) == 0 // Else it waited for what is unkillable.
        && !step.isExtern()
        && world.wasNeverDisturbed()
        && emptied.plus(SOON).compareTo(world.now()) < 0) {
      world.violation(
          "step " + step + " was over at " + emptied + ", but that was only learnt now");
    }
  }
}
