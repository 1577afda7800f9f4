package dev.muster.sim.faults;

import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeInfo;
import dev.muster.api.NodeQuery;
import dev.muster.api.Reservation;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.sim.Observation;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Whatever a controller has confirmed, every later one knows; a key makes one job; and a deposed
 * controller leaves no trace.
 */
final class PromisesAreKept implements Invariant {
  private record Drain(String node, String author, String reason) {}

  private final World world;
  private final Map<String, JobId> submitted = new LinkedHashMap<>();
  private final Map<JobId, JobState> ended = new LinkedHashMap<>();
  private final Set<JobId> cancelled = new LinkedHashSet<>();
  private final Set<StepId> steps = new LinkedHashSet<>();
  private final List<Drain> drains = new ArrayList<>();

  private final List<Reservation> reservations = new ArrayList<>();

  PromisesAreKept(World world) {
    this.world = world;
  }

  void submitted(String key, JobId job) {
    JobId first = submitted.putIfAbsent(key, job);
    if (first != null && !first.equals(job)) {
      world.violation("the key " + key + " made job " + first + " and job " + job);
    }
  }

  void ended(JobInfo job) {
    ended.put(job.id(), job.state());
  }

  void cancelled(JobId job) {
    cancelled.add(job);
  }

  /** For an allocation's step, since it has one attempt. */
  void started(StepId step) {
    if (!steps.add(step)) {
      world.violation("two steps were confirmed as " + step);
    }
  }

  void drained(String node, String author, String reason) {
    drains.add(new Drain(node, author, reason));
  }

  void reserved(Reservation reservation) {
    reservations.add(reservation);
  }

  /** Holds the present controller to what has been confirmed so far. */
  void audit() {
    Map<String, JobId> keys = new LinkedHashMap<>(submitted);
    Map<JobId, JobState> verdicts = Map.copyOf(ended);
    Set<JobId> doomed = Set.copyOf(cancelled);
    List<StepId> begun = List.copyOf(steps);
    world.ask(
        "an audit of jobs",
        world.scheduler().jobs(JobQuery.all()),
        page -> {
          checkKeys(keys, page.items());
          page.items().forEach(job -> checkJob(job, verdicts, doomed, begun));
        });
    for (Reservation promised : reservations) {
      world.ask(
          "an audit of reservations",
          world.scheduler().reservations(),
          known -> checkReservation(promised, known));
    }
    List<Drain> holds = List.copyOf(drains);
    world.ask(
        "an audit of nodes",
        world.scheduler().nodes(NodeQuery.all()),
        page -> page.items().forEach(node -> holds.forEach(drain -> checkDrain(drain, node))));
  }

  @Override
  public void observe(Observation seen) {
    if (seen.job().filter(job -> isGhost(job.spec())).isPresent()) {
      world.violation("a deposed controller's job has reached a node: " + seen);
    }
  }

  @Override
  public void inspect(JobInfo job) {
    if (isGhost(job.spec())) {
      world.violation("job " + job.id() + " was submitted to a deposed controller");
    }
  }

  @Override
  public void inspect(NodeInfo node) {
    if (node.holds().stream().anyMatch(hold -> hold.author().equals(Outages.GHOST))) {
      world.violation(node.name() + " was drained by a deposed controller");
    }
  }

  private void checkKeys(Map<String, JobId> keys, List<JobInfo> jobs) {
    keys.forEach(
        (key, id) -> {
          List<JobId> found =
              jobs.stream()
                  .filter(job -> job.spec().key().equals(Optional.of(key)))
                  .map(JobInfo::id)
                  .filter(job -> job.array().isEmpty())
                  .toList();
          if (!found.equals(List.of(id))) {
            world.violation(
                "the key " + key + " was confirmed as job " + id + ", and has " + found);
          }
        });
  }

  private void checkJob(
      JobInfo job, Map<JobId, JobState> verdicts, Set<JobId> doomed, List<StepId> begun) {
    if (world.requeued.contains(job.id())) {
      return;
    }
    JobState state = job.state();
    if (verdicts.getOrDefault(job.id(), state) != state) {
      world.violation(
          "job " + job.id() + " had ended " + verdicts.get(job.id()) + ", and is " + state);
    }
    boolean ending =
        state == JobState.COMPLETING || (job.array().isPresent() && state == JobState.RUNNING);
    if ((doomed.contains(job.id()) || job.id().array().filter(doomed::contains).isPresent())
        && !state.isEnded()
        && !ending) {
      world.violation("job " + job.id() + " was confirmed as cancelled, and is " + state);
    }
    List<StepId> known = job.steps().stream().map(StepInfo::id).toList();
    for (StepId step : begun) {
      if (step.job().equals(job.id()) && !known.contains(step)) {
        world.violation("step " + step + " was confirmed, and is forgotten");
      }
    }
  }

  private void checkReservation(Reservation promised, List<Reservation> known) {
    if (known.stream()
            .noneMatch(
                other ->
                    other.name().equals(promised.name()) && other.nodes().equals(promised.nodes()))
        && world.clock.wall().isBefore(promised.end())
        && !world.rulebook.cancelled.contains(promised.name())
        && !world.struck(Fault.WALL_CLOCK_JUMP)) {
      world.violation(promised + " was confirmed, and is forgotten");
    }
  }

  private void checkDrain(Drain drain, NodeInfo node) {
    Logbook logbook = world.logbook;
    if (drain.node.equals(node.name())
        && node.holds().stream().noneMatch(hold -> hold.author().equals(drain.author))
        && !logbook.resumedAfter(drain.node, drain.reason)
        && !logbook.undrainedAfter(drain.node, drain.reason)
        && !logbook.askedToRetire(drain.node)) {
      world.violation("the drain " + drain.reason + " of " + drain.node + " is forgotten");
    }
  }

  private static boolean isGhost(JobSpec job) {
    return job.program().name().equals(Outages.GHOST);
  }
}
