package dev.muster.sim.faults;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;

/** How often each fault struck and each transition was made, in one run or many. */
final class Tally {
  private final Map<String, Long> faults = new LinkedHashMap<>();
  private final Map<Transition, Long> transitions = new HashMap<>();

  /** One that also lists the faults which never strike. */
  static Tally ofEveryFault() {
    Tally tally = new Tally();
    for (Fault fault : Fault.values()) {
      tally.faults.put(fault.name(), 0L);
    }
    return tally;
  }

  Map<String, Long> faults() {
    return faults;
  }

  long of(Fault fault) {
    return faults.getOrDefault(fault.name(), 0L);
  }

  long of(Transition transition) {
    return transitions.getOrDefault(transition, 0L);
  }

  void add(Tally other) {
    other.faults.forEach((fault, count) -> faults.merge(fault, count, Long::sum));
    other.transitions.forEach((move, count) -> transitions.merge(move, count, Long::sum));
  }

  void count(Fault fault) {
    count(fault.name());
  }

  void count(String fault) {
    faults.merge(fault, 1L, Long::sum);
  }

  void count(Transition transition) {
    transitions.merge(transition, 1L, Long::sum);
  }
}
