package dev.muster.sim.faults;

import dev.muster.api.Event;
import dev.muster.api.JobId;
import dev.muster.sim.Observation;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Once a drain is confirmed, only jobs that had the node before start there. */
final class DrainsHold implements Invariant {
  /** A drain waits this long for a node to say which of its staged jobs it has started. */
  private static final Duration PATIENCE = Duration.ofSeconds(3);

  /**
   * A drain that was confirmed by this cursor and time.
   *
   * @param unheard whether its node may have been silent, and may yet tell of earlier starts
   */
  private record Drain(String node, String reason, long cursor, Instant time, boolean unheard) {}

  private record Start(JobId job, Drain after) {}

  private final World world;
  private final List<Drain> drains = new ArrayList<>();
  private final Set<Start> starts = new LinkedHashSet<>();

  DrainsHold(World world) {
    this.world = world;
  }

  /** Follows a drain that was asked for at this time, and has just been confirmed. */
  void confirmed(String node, String reason, Duration asked) {
    boolean unheard = world.now().minus(asked).compareTo(PATIENCE) >= 0;
    Instant time = world.clock.wall();
    world.ask(
        "the cursor of a drain",
        world.scheduler().eventCursor(),
        cursor -> drains.add(new Drain(node, reason, cursor, time, unheard)));
  }

  @Override
  public void onEvent(Event event) {
    List<Chronicle.Tenancy> all = world.chronicle.tenancies;
    Chronicle.Tenancy latest = drains.isEmpty() || all.isEmpty() ? null : all.get(all.size() - 1);
    if (latest == null || latest.start.cursor() != event.cursor()) {
      return;
    }
    latest.nodes.stream()
        .flatMap(this::inForce)
        .filter(drain -> drain.cursor < event.cursor() && !isLateNews(event, drain))
        .forEach(drain -> world.violation(latest + " came after the drain of " + drain.node));
  }

  @Override
  public void observe(Observation seen) {
    if (seen.kind() == Observation.Kind.CONTAINER_CREATED && !drains.isEmpty()) {
      inForce(seen.machine())
          .forEach(drain -> starts.add(new Start(seen.job().orElseThrow().id(), drain)));
    }
  }

  /** A node that has failed may still act on old orders, of which no event tells. */
  @Override
  public void atEnd() {
    for (Start start : starts) {
      Drain drain = start.after;
      if (!drain.unheard
          && !world.harmed.contains(drain.node)
          && !world.chronicle.missedBetween(0, drain.cursor + 1)
          && world.chronicle.tenancies.stream()
              .filter(it -> it.job.equals(start.job) && it.start.cursor() <= drain.cursor)
              .noneMatch(it -> it.nodes.contains(drain.node))) {
        world.violation("job " + start.job + " has started on " + drain.node + " after its drain");
      }
    }
  }

  private boolean isLateNews(Event start, Drain drain) {
    return drain.unheard
        && (!start.time().isAfter(drain.time) || world.struck(Fault.WALL_CLOCK_JUMP));
  }

  private Stream<Drain> inForce(String node) {
    Logbook logbook = world.logbook;
    return drains.stream()
        .filter(drain -> drain.node.equals(node) && !logbook.askedToRetire(node))
        .filter(drain -> !logbook.resumedAfter(node, drain.reason))
        .filter(drain -> !logbook.undrainedAfter(node, drain.reason));
  }
}
