package dev.muster.sim.faults;

import dev.muster.api.Event;
import dev.muster.api.JobState;
import dev.muster.api.NodePhase;
import dev.muster.api.StepState;
import dev.muster.sim.logging.LoggedErrors;
import dev.muster.sim.scenarios.Incident;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongConsumer;
import java.util.stream.Stream;

/**
 * A failure of a production cluster, acted out on a simulated one to show that it cannot recur.
 * Each seed goes through all of its variants, and fixes their timing and the order of their events.
 */
public final class Scenario {
  private static final int BATCH = 8;

  private final Incident incident;

  private Scenario(Incident incident) {
    this.incident = incident;
  }

  /** The names of all scenarios, such as {@code hung-epilog}. More may be added. */
  public static List<String> names() {
    return Arrays.stream(Incident.values()).map(Scenario::nameOf).toList();
  }

  /**
   * The scenario of this name.
   *
   * @throws IllegalArgumentException if there is none, listing the names
   */
  public static Scenario named(String name) {
    for (Incident incident : Incident.values()) {
      if (nameOf(incident).equals(name)) {
        return new Scenario(incident);
      }
    }
    throw new IllegalArgumentException(
        "there is no scenario \"" + name + "\"; choose from " + String.join(", ", names()));
  }

  /** As {@link FaultSimulation#run(long, long, LongConsumer)}, for this scenario. */
  public SimulationReport run(long firstSeed, long seeds, LongConsumer progress) {
    return FaultSimulation.sweep(firstSeed, seeds, BATCH, progress, new Tally(), this::runOne);
  }

  @Override
  public String toString() {
    return nameOf(incident);
  }

  private static String nameOf(Incident incident) {
    return incident.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  /** Stops at the first variant that fails. */
  private FaultSimulation.Result runOne(long seed) {
    Tally tally = new Tally();
    for (Iterator<Incident.Performance> all = incident.perform(seed).iterator(); all.hasNext(); ) {
      Incident.Performance performance = all.next();
      performance.faults().forEach(tally::count);
      countTransitions(performance.events(), tally);
      List<String> messages =
          Stream.concat(LoggedErrors.take().stream(), performance.failure().stream()).toList();
      if (!messages.isEmpty()) {
        return new FaultSimulation.Result(
            tally,
            Optional.of(
                new SimulationReport.Violation(seed, messages, performance.timeline().get())));
      }
    }
    return new FaultSimulation.Result(tally, Optional.empty());
  }

  private static void countTransitions(List<Event> events, Tally tally) {
    Map<Object, Enum<?>> states = new HashMap<>();
    for (Event event : events) {
      if (event.state().isEmpty()) {
        continue;
      }
      String state = event.state().get();
      Move move =
          switch (event.type()) {
            case JOB_STATE -> new Move("job", event.job().orElseThrow(), JobState.valueOf(state));
            case STEP_STATE ->
                new Move("step", event.step().orElseThrow(), StepState.valueOf(state));
            default -> new Move("node", event.node().orElseThrow(), NodePhase.valueOf(state));
          };
      Enum<?> before = states.put(move.subject(), move.to());
      if (before != null) {
        tally.count(new Transition(move.machine(), before, move.to()));
      }
    }
  }

  private record Move(String machine, Object subject, Enum<?> to) {}
}
