package dev.muster.sim.faults;

import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;

/** How often each fault struck and each transition was made, in one run or many. */
final class Tally {
  private final Map<Fault, Long> faults = new EnumMap<>(Fault.class);
  private final Map<Transition, Long> transitions = new HashMap<>();

  long of(Fault fault) {
    return faults.getOrDefault(fault, 0L);
  }

  long of(Transition transition) {
    return transitions.getOrDefault(transition, 0L);
  }

  void add(Tally other) {
    other.faults.forEach((fault, count) -> faults.merge(fault, count, Long::sum));
    other.transitions.forEach((move, count) -> transitions.merge(move, count, Long::sum));
  }

  void count(Fault fault) {
    faults.merge(fault, 1L, Long::sum);
  }

  void count(Transition transition) {
    transitions.merge(transition, 1L, Long::sum);
  }
}
