package dev.muster.sim.faults;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.BiConsumer;

/**
 * What a {@link FaultSimulation} or {@link Scenario} met. Immutable; {@code toString()} gives the
 * counts as a table.
 */
public final class SimulationReport {
  private final long seeds;
  private final Map<String, Long> faults = new LinkedHashMap<>();
  private final Map<String, Long> transitions = new LinkedHashMap<>();
  private final List<Violation> violations;

  SimulationReport(long seeds, Tally tally, List<Violation> violations) {
    this.seeds = seeds;
    this.violations = List.copyOf(violations);
    faults.putAll(tally.faults());
    for (Transition transition : Transition.DECLARED) {
      transitions.put(transition.toString(), tally.of(transition));
    }
  }

  /** How many seeds were run. */
  public long seeds() {
    return seeds;
  }

  /** How often each kind of fault struck. Random runs also list those that never did. */
  public Map<String, Long> faults() {
    return Collections.unmodifiableMap(faults);
  }

  /**
   * How often each declared transition of a job, step or node was made, those that never were
   * included. The keys read like {@code job PENDING -> RUNNING}.
   */
  public Map<String, Long> transitions() {
    return Collections.unmodifiableMap(transitions);
  }

  /** The declared transitions that were never made. */
  public List<String> unreached() {
    return transitions.entrySet().stream()
        .filter(row -> row.getValue() == 0)
        .map(Map.Entry::getKey)
        .toList();
  }

  /** The seeds that failed, lowest first; at most five. */
  public List<Violation> violations() {
    return violations;
  }

  @Override
  public String toString() {
    StringBuilder text = new StringBuilder();
    BiConsumer<String, Long> row =
        (name, count) -> text.append(String.format(Locale.ROOT, "%,12d  %s\n", count, name));
    row.accept("seeds", seeds);
    faults.forEach(row);
    transitions.forEach(row);
    return text.toString();
  }

  /** A seed that broke an invariant. */
  public static final class Violation {
    private final long seed;
    private final List<String> messages;
    private final String timeline;

    Violation(long seed, List<String> messages, String timeline) {
      this.seed = seed;
      this.messages = List.copyOf(messages);
      this.timeline = timeline;
    }

    /** The seed, which replays it. */
    public long seed() {
      return seed;
    }

    /** What was wrong, first to last. */
    public List<String> messages() {
      return messages;
    }

    /** The run's settings, and what happened until shortly after the first violation. */
    public String timeline() {
      return timeline;
    }

    @Override
    public String toString() {
      return "seed " + seed + ": " + messages.get(0);
    }
  }
}
