package dev.muster.sim.faults;

import dev.muster.api.Event;
import dev.muster.sim.Observation;
import java.util.HashSet;
import java.util.Set;

/** A second agent does no work beside the live one, and only a real one is called a conflict. */
final class NamesAreKept implements Invariant {
  private final World world;
  private final Set<String> contested = new HashSet<>();

  NamesAreKept(World world) {
    this.world = world;
  }

  @Override
  public void observe(Observation seen) {
    if (seen.kind() == Observation.Kind.SECOND_AGENT_STARTED) {
      contested.add(seen.machine());
    } else if (seen.kind() == Observation.Kind.SECOND_AGENT_WORKED) {
      world.violation("beside the live agent: " + seen);
    }
  }

  @Override
  public void onEvent(Event event) {
    if (event.message().startsWith("name conflict")
        && !contested.contains(event.node().orElseThrow())) {
      world.violation(event.node().orElseThrow() + " has one agent, but " + event.message());
    }
  }
}
