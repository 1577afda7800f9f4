package dev.muster.sim.faults;

import dev.muster.api.JobState;
import dev.muster.api.NodePhase;
import dev.muster.api.StepState;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.Set;

/** A move of a job, step or node from one state to the next. */
record Transition(String machine, Enum<?> from, Enum<?> to) {
  /** All that the state machines declare, in their order. */
  static final Set<Transition> DECLARED = declared();

  private static Set<Transition> declared() {
    Set<Transition> all = new LinkedHashSet<>();
    for (JobState from : JobState.values()) {
      from.successors().forEach(to -> all.add(new Transition("job", from, to)));
    }
    for (StepState from : StepState.values()) {
      from.successors().forEach(to -> all.add(new Transition("step", from, to)));
    }
    for (NodePhase from : NodePhase.values()) {
      from.successors().forEach(to -> all.add(new Transition("node", from, to)));
    }
    return Collections.unmodifiableSet(all);
  }

  @Override
  public String toString() {
    return machine + " " + from + " -> " + to;
  }
}
