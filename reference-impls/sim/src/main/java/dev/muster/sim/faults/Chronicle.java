package dev.muster.sim.faults;

import static java.util.Objects.requireNonNull;

import dev.muster.api.Event;
import dev.muster.api.HostList;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * What the controllers have said of each job, for the rules that are judged at the end of a run.
 */
final class Chronicle implements Invariant {
  static final String PREEMPTED_BY = "preempted by job ";
  private static final String ALLOCATED = "allocated ";
  private static final String STARTED = "started on ";

  /** One attempt's hold on its nodes, for as long as its events are known. */
  static final class Tenancy {
    final JobId job;
    final Event start;
    final HostList nodes;
    final List<Event> events = new ArrayList<>();

    /** Empty if the attempt was over before the controller could be asked. */
    Optional<JobInfo> seen = Optional.empty();

    private long until = Long.MAX_VALUE;

    private Tenancy(Event start, String nodes) {
      this.job = start.job().orElseThrow();
      this.start = start;
      this.nodes = HostList.parse(nodes);
    }

    @Override
    public String toString() {
      return "job " + job + ", which got " + nodes + " at " + start.time() + ",";
    }
  }

  final List<Tenancy> tenancies = new ArrayList<>();

  /** The latest snapshots. At the end there is one of every job that has a record. */
  final NavigableMap<JobId, JobInfo> jobs = new TreeMap<>();

  private final World world;
  private final Map<JobId, List<Event>> states = new HashMap<>();
  private final Map<JobId, Tenancy> open = new HashMap<>();
  private final Set<JobId> preempted = new HashSet<>();
  private final NavigableSet<Long> gaps = new TreeSet<>();
  private long cursor;

  Chronicle(World world) {
    this.world = world;
  }

  static JobState state(Event event) {
    return isLostStaging(event) ? JobState.PENDING : JobState.valueOf(event.state().orElseThrow());
  }

  /** A job that was staged on a node that has failed begins another attempt, and stays PENDING. */
  private static boolean isLostStaging(Event event) {
    return event.type() == Event.Type.JOB_NOTE
        && event.message().startsWith("requeued: it was staged");
  }

  @Override
  public void onEvent(Event event) {
    cursor = event.cursor();
    if (event.job().isEmpty()) {
      return;
    }
    JobId job = event.job().get();
    Tenancy tenancy = open.get(job);
    if (tenancy != null) {
      tenancy.events.add(event);
    }
    if (event.message().contains(PREEMPTED_BY)) {
      preempted.add(job);
    }
    if (event.type() != Event.Type.JOB_STATE && !isLostStaging(event)) {
      return;
    }
    if (event.message().startsWith(ALLOCATED)) {
      begin(new Tenancy(event, event.message().substring(ALLOCATED.length())));
    } else if (event.message().startsWith(STARTED)
        && stateAt(job, cursor).equals(Optional.of(JobState.PENDING))) {
      begin(new Tenancy(event, event.message().substring(STARTED.length())));
    } else if (tenancy != null && (state(event) == JobState.PENDING || state(event).isEnded())) {
      tenancy.until = cursor;
      open.remove(job);
    }
    states.computeIfAbsent(job, id -> new ArrayList<>()).add(event);
  }

  @Override
  public void missedEvents(long upTo) {
    gaps.add(upTo);
    open.values().forEach(tenancy -> tenancy.until = upTo);
    open.clear();
  }

  // While its store fails, a controller may show a job that the next will never know.
  @Override
  public void tick() {
    jobs.clear();
  }

  @Override
  public void inspect(JobInfo job) {
    jobs.put(job.id(), job);
  }

  long cursor() {
    return cursor;
  }

  JobSpec spec(JobId job) {
    return requireNonNull(jobs.get(job), () -> "job " + job + " is lost").spec();
  }

  /** The jobs that are known to hold this node as their first, which runs the batch step. */
  Stream<JobId> jobsLedBy(String node) {
    return open.values().stream()
        .filter(tenancy -> tenancy.nodes.get(0).equals(node))
        .map(tenancy -> tenancy.job);
  }

  /** The events by which a job has entered a state, or begun an attempt. */
  List<Event> states(JobId job) {
    return states.getOrDefault(job, List.of());
  }

  /** Empty if no event has told, or later ones were missed. */
  Optional<JobState> stateAt(JobId job, long at) {
    return states(job).stream()
        .filter(event -> event.cursor() <= at)
        .reduce((earlier, later) -> later)
        .filter(event -> !missedBetween(event.cursor(), at))
        .map(Chronicle::state);
  }

  boolean missedBetween(long first, long last) {
    return !gaps.subSet(first, last).isEmpty();
  }

  boolean mayHaveBeenPreempted(JobId job) {
    return preempted.contains(job) || (!gaps.isEmpty() && !spec(job).partitions().isEmpty());
  }

  /** This one, and those that are known to have held nodes when it began. */
  Stream<Tenancy> alongside(Tenancy tenancy) {
    long at = tenancy.start.cursor();
    return tenancies.stream().filter(other -> other.start.cursor() <= at && at < other.until);
  }

  private void begin(Tenancy tenancy) {
    tenancies.add(tenancy);
    open.put(tenancy.job, tenancy);
    if (world.equipment.scheduling()) {
      // The controller may be further on than its events, so the answer may be of a later attempt.
      world.ask(
          "job " + tenancy.job,
          world.scheduler().job(tenancy.job),
          job -> tenancy.seen = Optional.of(job).filter(info -> isOf(tenancy, info)));
    }
  }

  private boolean isOf(Tenancy tenancy, JobInfo job) {
    long attempts =
        states(job.id()).stream()
            .filter(
                event ->
                    event.cursor() < tenancy.start.cursor() && state(event) == JobState.PENDING)
            .count();
    return job.restarts() == attempts - 1;
  }
}
