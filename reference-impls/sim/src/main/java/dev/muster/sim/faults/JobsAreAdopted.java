package dev.muster.sim.faults;

import dev.muster.api.Event;
import dev.muster.api.JobId;
import dev.muster.api.JobState;
import dev.muster.api.spi.StepContext;
import dev.muster.sim.Observation;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** An agent with a store gives a job up only over a launch that it never got to make. */
final class JobsAreAdopted implements Invariant {
  private static final Pattern LOST_STEP =
      Pattern.compile("on (\\S+), step (\\S+) was lost when the agent restarted");

  private record Place(String node, String step) {}

  private final World world;

  /** Every container that was ever made. */
  private final Map<StepContext, Place> containers = new HashMap<>();

  private final Map<JobId, Integer> attempts = new HashMap<>();

  JobsAreAdopted(World world) {
    this.world = world;
  }

  @Override
  public void observe(Observation seen) {
    seen.job().ifPresent(job -> attempts.merge(job.id(), job.restarts(), Math::max));
    if (seen.kind() == Observation.Kind.CONTAINER_CREATED) {
      StepContext step = seen.step().orElseThrow();
      containers.put(step, new Place(seen.machine(), step.id().toString()));
    }
  }

  @Override
  public void onEvent(Event event) {
    if (!world.equipment.agentStores() || event.job().isEmpty()) {
      return;
    }
    String node = event.node().orElse("");
    if (event.message().endsWith("lost its jobs when its agent restarted")
        && !node.isEmpty()
        && !world.harmed.contains(node)) {
      world.violation("the agent of " + node + " has a store, but " + event.message());
    }
    Matcher lost = LOST_STEP.matcher(event.message());
    if (event.type() == Event.Type.JOB_STATE
        && event.state().orElseThrow().equals(JobState.COMPLETING.name())
        && lost.matches()) {
      JobId job = event.job().orElseThrow();
      Place place = new Place(lost.group(1), lost.group(2));
      containers.forEach(
          (step, where) -> {
            if (where.equals(place) && step.job().restarts() == attempts.getOrDefault(job, 0)) {
              world.violation("its container was there, but " + event.message());
            }
          });
    }
  }
}
