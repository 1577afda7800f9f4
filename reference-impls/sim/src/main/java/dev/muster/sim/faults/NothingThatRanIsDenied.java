package dev.muster.sim.faults;

import dev.muster.api.Event;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobState;
import dev.muster.api.StepInfo;
import dev.muster.sim.Observation;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** No step is said not to have started on a node where a task of it has run, or goes on to. */
final class NothingThatRanIsDenied implements Invariant {
  private static final Pattern PLACE = Pattern.compile("on (\\S+), .*?\\bstep (\\d\\S*)");
  private static final Pattern DENIAL =
      Pattern.compile("\\b(not|never) (been )?(start|started|run|ran)\\b");

  private record Place(Attempt attempt, String node, String step) {}

  private final World world;
  private final Set<Place> ran = new HashSet<>();
  private final Map<Place, String> denied = new HashMap<>();

  NothingThatRanIsDenied(World world) {
    this.world = world;
  }

  @Override
  public void observe(Observation seen) {
    if (seen.kind() == Observation.Kind.TASK_STARTED
        || seen.kind() == Observation.Kind.TASKS_CUT_SHORT) {
      Place place =
          new Place(Attempt.of(seen), seen.machine(), seen.step().orElseThrow().id().toString());
      if (ran.add(place)) {
        compare(place);
      }
    }
  }

  @Override
  public void onEvent(Event event) {
    Matcher where = PLACE.matcher(event.message());
    if (!event.state().orElse("").equals(JobState.COMPLETING.name())
        || !where.find()
        || !DENIAL.matcher(event.message()).find()) {
      return;
    }
    // Each attempt begins as PENDING, so the events tell which it is unless some were missed.
    JobId job = event.job().orElseThrow();
    List<Event> states = world.chronicle.states(job);
    if (!world.chronicle.missedBetween(0, event.cursor())) {
      long attempts = states.stream().filter(e -> Chronicle.state(e) == JobState.PENDING).count();
      Place place = new Place(new Attempt(job, (int) attempts - 1), where.group(1), where.group(2));
      deny(place, event.message());
    }
  }

  /** A reason that names no node speaks for all of them. */
  @Override
  public void inspect(JobInfo job) {
    if (job.state() == JobState.PENDING) {
      return; // Its steps are those of the last attempt.
    }
    for (StepInfo step : job.steps()) {
      String reason = step.reason().orElse("");
      if (DENIAL.matcher(reason).find() && !PLACE.matcher(reason).find()) {
        for (String node : step.nodes()) {
          deny(
              new Place(new Attempt(job.id(), job.restarts()), node, step.id().toString()), reason);
        }
      }
    }
  }

  private void deny(Place place, String message) {
    denied.put(place, message);
    compare(place);
  }

  private void compare(Place place) {
    if (ran.contains(place) && denied.containsKey(place)) {
      world.violation("a task of " + place.attempt() + " ran, but " + denied.get(place));
    }
  }
}
