package dev.muster.sim.faults;

import dev.muster.api.spi.NodeChoice;
import dev.muster.api.spi.Policy;
import dev.muster.api.spi.QueuedJob;
import java.util.ArrayList;
import java.util.List;

/** A host's policy that changes its mind at every call, and misbehaves when the dice say so. */
final class WaywardPolicy implements Policy {
  static final String NAME = "wayward";

  private final World world;

  WaywardPolicy(World world) {
    this.world = world;
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public double rank(QueuedJob job) {
    perhapsThrow();
    return world.strikes(Fault.POLICY_ANSWERS_ILLEGALLY, 0.2)
        ? Double.NaN
        : job.fairShare() + world.dice.between(-2, 2);
  }

  @Override
  public List<String> preferredNodes(NodeChoice choice) {
    perhapsThrow();
    List<String> names = new ArrayList<>();
    choice
        .candidates()
        .forEach(
            candidate -> names.add(world.dice.between(0, names.size()), candidate.node().name()));
    if (world.strikes(Fault.POLICY_ANSWERS_ILLEGALLY, 0.3)) {
      names.add(0, "node" + world.dice.between(0, Administrator.MAX_NODES)); // Unfit, or twice.
    }
    return names;
  }

  private void perhapsThrow() {
    if (world.strikes(Fault.POLICY_THROWS, 0.2)) {
      throw new IllegalStateException("the policy threw");
    }
  }
}
