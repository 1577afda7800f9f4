package dev.muster.sim.faults;

import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNull;

import dev.muster.api.Event;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Reservation;
import dev.muster.api.Resource;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** What is reserved goes only to the reservation's own jobs, which lie within it. */
final class ReservationsAreRespected implements Invariant {
  private static final Duration SLACK = ofSeconds(1);

  private final World world;
  private final Chronicle chronicle;

  /** The cursors at which they were made, and at which they may have gone. */
  private final Map<String, Long> made = new LinkedHashMap<>();

  private final Map<String, Long> inDoubt = new HashMap<>();
  private final Map<String, Long> gone = new HashMap<>();

  ReservationsAreRespected(World world) {
    this.world = world;
    chronicle = world.chronicle;
  }

  @Override
  public void onEvent(Event event) {
    if (event.type() == Event.Type.RESERVATION) {
      String name = event.message().split(" ", -1)[1];
      (event.message().contains(" was made") ? made : gone).put(name, event.cursor());
    }
  }

  @Override
  public void missedEvents(long cursor) {
    world.rulebook.cancelled.forEach(name -> inDoubt.putIfAbsent(name, cursor));
  }

  @Override
  public void inspect(JobInfo job) {
    if (job.state() == JobState.PENDING
        && job.spec().reservation().filter(gone::containsKey).isPresent()) {
      // This snapshot may be older than the event, and the next cannot be.
      world.ask(
          "job " + job.id(),
          world.scheduler().job(job.id()),
          later -> {
            if (later.state() == JobState.PENDING) {
              world.violation("job " + job.id() + " still waits for a reservation that is gone");
            }
          });
    }
  }

  @Override
  public void atEnd() {
    if (world.struck(Fault.WALL_CLOCK_JUMP)) {
      return;
    }
    for (Chronicle.Tenancy tenancy : chronicle.tenancies) {
      long at = tenancy.start.cursor();
      Optional<Reservation> own =
          chronicle.spec(tenancy.job).reservation().map(world.rulebook.reservations::get);
      own.ifPresent(reservation -> checkInside(tenancy, reservation));
      inForce(at)
          .filter(other -> !own.equals(Optional.of(other)))
          .forEach(other -> checkOutside(tenancy, own, other));
      // A restart puts the planned end of a job off, and a raise is judged from there.
      if (own.isEmpty() && !world.controllerWasEverAway() && world.controllerRestarts == 0) {
        checkRaises(tenancy);
      }
    }
  }

  private Stream<Reservation> inForce(long at) {
    return made.entrySet().stream()
        .filter(since -> since.getValue() < at)
        .map(Map.Entry::getKey)
        .filter(
            name ->
                at < gone.getOrDefault(name, Long.MAX_VALUE)
                    && at < inDoubt.getOrDefault(name, Long.MAX_VALUE))
        .map(name -> requireNonNull(world.rulebook.reservations.get(name)));
  }

  private void checkRaises(Chronicle.Tenancy tenancy) {
    List<Event> running =
        Stream.concat(Stream.of(tenancy.start), tenancy.events.stream())
            .filter(
                event ->
                    chronicle
                        .stateAt(tenancy.job, event.cursor())
                        .equals(Optional.of(JobState.RUNNING)))
            .toList();
    for (Event event : running) {
      if (event.message().startsWith(UpdatesHold.NOTE)) {
        Instant from = running.get(0).time().plus(limitAt(tenancy.job, event.cursor()));
        Instant to = running.get(0).time().plus(limitAt(tenancy.job, event.cursor() + 1));
        inForce(event.cursor())
            .filter(
                other ->
                    from.isBefore(to) && from.isBefore(other.end()) && to.isAfter(other.start()))
            .filter(other -> !Collections.disjoint(other.nodes(), tenancy.nodes))
            .forEach(other -> world.violation(tenancy + " was given time in " + other));
      }
    }
  }

  private Duration limitAt(JobId job, long cursor) {
    return Collections.min(
        world
            .updates
            .specsAt(job, cursor)
            .map(spec -> spec.timeLimit().orElse(UpdatesHold.NO_LIMIT))
            .toList());
  }

  private void checkInside(Chronicle.Tenancy tenancy, Reservation own) {
    Instant start = tenancy.start.time();
    if (start.isBefore(own.start())
        || !start.isBefore(own.end())
        || gone.getOrDefault(own.name(), Long.MAX_VALUE) < tenancy.start.cursor()
        || !(own.nodes().isEmpty() || own.nodes().containsAll(tenancy.nodes))
        || chronicle.spec(tenancy.job).user().filter(own.users()::contains).isEmpty()) {
      world.violation(tenancy + " has no place in " + own);
    }
    Instant due = own.end();
    for (Event event : tenancy.events) {
      JobState state = event.type() == Event.Type.JOB_STATE ? Chronicle.state(event) : null;
      if (state == JobState.RUNNING) {
        due = Collections.max(List.of(due, event.time()));
      } else if (state == JobState.COMPLETING
          && chronicle
              .stateAt(tenancy.job, event.cursor() - 1)
              .equals(Optional.of(JobState.RUNNING))
          && event.time().isAfter(due.plus(SLACK))
          && !world.controllerWasEverAway()) {
        world.violation(tenancy + " ran on after " + own);
      }
    }
  }

  private void checkOutside(
      Chronicle.Tenancy tenancy, Optional<Reservation> own, Reservation other) {
    JobSpec spec = chronicle.spec(tenancy.job);
    Instant start = tenancy.start.time();
    Instant end =
        Collections.min(
            List.of(
                start.plus(limitAt(tenancy.job, tenancy.start.cursor())),
                own.map(Reservation::end).orElse(Instant.MAX)));
    if (!start.isBefore(other.end()) || !end.isAfter(other.start())) {
      return;
    }
    if (!Collections.disjoint(other.nodes(), tenancy.nodes)
        && own.filter(Reservation::isMaintenance).isEmpty()) {
      world.violation(tenancy + " may run into " + other);
    }
    for (Resource wanted : spec.licenses()) {
      long reserved = LimitsHold.count(wanted, other.licenses());
      if (reserved > 0 && own.filter(inside -> !inside.licenses().isEmpty()).isEmpty()) {
        long held =
            chronicle
                .alongside(tenancy)
                .filter(
                    holder ->
                        holder == tenancy
                            || (!start.isBefore(other.start())
                                && chronicle.spec(holder.job).reservation().isEmpty()))
                .mapToLong(
                    holder -> LimitsHold.count(wanted, chronicle.spec(holder.job).licenses()))
                .sum();
        if (!world.rulebook.allows(
            tenancy.start,
            rules -> held + reserved <= LimitsHold.count(wanted, rules.licenses()))) {
          world.violation(tenancy + " took a licence of " + other);
        }
      }
    }
  }
}
