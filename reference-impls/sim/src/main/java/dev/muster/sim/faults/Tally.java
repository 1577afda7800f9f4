package dev.muster.sim.faults;

import java.util.Collections;
import java.util.EnumMap;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiConsumer;

/** How often each fault struck and each transition was reached, in one run or many. */
public final class Tally {
  private final Map<Fault, Long> faults = new EnumMap<>(Fault.class);
  private final Map<String, Long> transitions = new TreeMap<>();

  /** An empty tally. */
  public Tally() {}

  /** The faults that struck. */
  public Map<Fault, Long> faults() {
    return Collections.unmodifiableMap(faults);
  }

  /** The transitions that were reached, such as {@code job PENDING -> RUNNING}. */
  public Map<String, Long> transitions() {
    return Collections.unmodifiableMap(transitions);
  }

  /** Adds another tally's counts to this one's. */
  public void add(Tally other) {
    other.faults.forEach((fault, count) -> faults.merge(fault, count, Long::sum));
    other.transitions.forEach((name, count) -> transitions.merge(name, count, Long::sum));
  }

  void count(Fault fault) {
    faults.merge(fault, 1L, Long::sum);
  }

  void count(String transition) {
    transitions.merge(transition, 1L, Long::sum);
  }

  @Override
  public String toString() {
    StringBuilder text = new StringBuilder();
    BiConsumer<Object, Long> row =
        (name, count) -> text.append(String.format(Locale.ROOT, "%,12d  %s\n", count, name));
    faults.forEach(row);
    transitions.forEach(row);
    return text.toString();
  }
}
