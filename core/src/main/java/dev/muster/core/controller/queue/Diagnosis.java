package dev.muster.core.controller.queue;

import dev.muster.api.JobId;
import dev.muster.api.PrivateData;
import dev.muster.api.Resource;
import dev.muster.api.Wait;
import dev.muster.core.controller.node.Share;
import dev.muster.core.controller.placement.Area;
import dev.muster.core.controller.placement.Demand;
import dev.muster.core.controller.placement.Room;
import java.time.temporal.ChronoUnit;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Says what keeps a queued job from starting. */
public final class Diagnosis {
  private static final int JOBS_NAMED = 5;

  /** Its time has come, and its timer is next in line. */
  private static final Obstacle ABOUT_TO_QUEUE =
      new Obstacle(Wait.Kind.PRIORITY, "its time has come", "it is about to be queued");

  private final JobQueue queue;

  /** The first job of each pool that waits for room, found once for all the jobs asked about. */
  private final Map<Pool, Optional<Lane>> heads = new HashMap<>();

  /** Valid until something changes. */
  public Diagnosis(JobQueue queue) {
    this.queue = queue;
  }

  /** Quick enough for every job of a listing. */
  public Obstacle of(Applicant job) {
    return job.isQueued() ? of(job, laneOf(job), false) : ABOUT_TO_QUEUE;
  }

  /**
   * Names the jobs in its way too, and says when it should start; empty if that cannot be known.
   */
  public Forecast forecast(Applicant job) {
    if (!job.isQueued()) {
      return new Forecast(ABOUT_TO_QUEUE, OptionalLong.empty());
    }
    Lane lane = laneOf(job);
    Obstacle obstacle = of(job, lane, true);
    boolean predictable = obstacle.until() != 0 || !isSetAside(lane);
    if (!predictable) {
      return new Forecast(obstacle, OptionalLong.empty());
    }
    // Room may come free before a job's exemption from preemption ends.
    long notBefore = obstacle.kind() == Wait.Kind.RESOURCES ? 0 : obstacle.until();
    Estimate estimate = new Estimate(queue, lane, job, notBefore);
    String detail = obstacle.detail();
    if (obstacle.kind() == Wait.Kind.PRIORITY && estimate.jobsAhead() > 1) {
      detail +=
          (estimate.countIsExact() ? "; " : "; about ")
              + estimate.jobsAhead()
              + " jobs are ahead of it";
    } else if (obstacle.kind() == Wait.Kind.RESOURCES) {
      detail += estimate.claim().map(this::inTheWayOf).orElse("");
    }
    return new Forecast(
        new Obstacle(obstacle.kind(), detail, obstacle.outcome(), obstacle.until()),
        estimate.start());
  }

  /** For a job that this obstacle keeps out of the queue. */
  public Forecast forecast(Applicant job, Obstacle obstacle) {
    if (obstacle.until() == 0) {
      return new Forecast(obstacle, OptionalLong.empty());
    }
    Lane lane = queue.newLane(job, JobQueue.partitionsOf(job.spec()).get(0));
    return new Forecast(obstacle, new Estimate(queue, lane, job, obstacle.until()).start());
  }

  /** The start is a moment of the loop's clock. */
  public record Forecast(Obstacle obstacle, OptionalLong start) {}

  /** Of a job's partitions, the first in which it waits only for room. */
  private Lane laneOf(Applicant job) {
    return job.lanes.size() == 1
        ? job.lanes.get(0)
        : job.lanes.stream().filter(lane -> !isSetAside(lane)).findFirst().orElse(job.lanes.get(0));
  }

  private boolean isSetAside(Lane lane) {
    return Estimate.isSetAside(queue, lane);
  }

  private boolean isShutOut(Lane lane) {
    return new Calendar(queue).isShutOutByReservations(lane, new Budget(0));
  }

  private Obstacle of(Applicant job, Lane lane, boolean thorough) {
    Optional<Obstacle> rule =
        queue.rules.obstacle(lane).or(() -> Optional.ofNullable(lane.overQuota));
    if (rule.isPresent()) {
      return rule.get();
    }
    Shape shape = lane.shape;
    if (!shape.fitsNodesInService()) {
      return new Obstacle(
          Wait.Kind.NODES_UNAVAILABLE,
          shape
              .misfit()
              .orElseGet(
                  () ->
                      "not in service: "
                          + queue.placer.suitableNodesOutOfService(
                              shape.demand(), lane.pool.nodes())),
          "it can start once enough nodes are in service");
    }
    Applicant first = headOf(lane.pool).orElse(lane).first();
    if (first == job || isShutOut(lane)) {
      return shortage(lane).orElseGet(() -> behindAnotherPool(lane));
    }
    String lacking =
        thorough
            ? shortage(lane).map(found -> ", and " + found.detail()).orElseGet(() -> noGapFor(lane))
            : "";
    return new Obstacle(
        Wait.Kind.PRIORITY,
        "job " + first.id() + " is first in the queue" + lacking,
        queue.ranking.backfills()
            ? "it starts after the jobs ahead of it, or sooner in a gap"
            : "it starts after the jobs ahead of it");
  }

  private String noGapFor(Lane lane) {
    if (!queue.ranking.backfills()) {
      return "";
    }
    return lane.key.timeLimit() == Long.MAX_VALUE
        ? ", and with no time limit this one might delay it"
        : ", and this one's time limit is too long for the gap before that starts";
  }

  private Optional<Lane> headOf(Pool pool) {
    return heads.computeIfAbsent(
        pool,
        key ->
            pool.order.values().stream()
                .filter(lane -> !isSetAside(lane) && !isShutOut(lane))
                .findFirst());
  }

  /** What it lacks even if no other pending job had a claim. */
  private Optional<Obstacle> shortage(Lane lane) {
    Shape shape = lane.shape;
    Demand demand = shape.demand();
    Window window = lane.windowFrom(queue.machine.now());
    Calendar calendar = new Calendar(queue);
    BitSet nodes = lane.pool.among(queue.nodes.inService());
    if (!isShutOut(lane)
        && queue.placer.place(demand, new Area(nodes, node -> Room.now(node, demand))).isEmpty()) {
      String lacking = queue.placer.whyItWaits(demand, nodes);
      return Optional.of(
          new Preemption(queue, calendar, lane)
              .nextExemption()
              .map(
                  exempt ->
                      new Obstacle(
                          Wait.Kind.RESOURCES,
                          lacking
                              + "; job "
                              + exempt.job()
                              + " has not run for PreemptExemptTime yet",
                          "it may preempt that job",
                          exempt.until()))
              .orElseGet(() -> new Obstacle(Wait.Kind.RESOURCES, lacking, "it is next to start")));
    }
    if (queue.placer.place(demand, calendar.area(nodes, demand, window)).isEmpty()) {
      return nodes.stream()
          .mapToObj(index -> calendar.reservationInTheWay(queue.nodes.get(index), window))
          .filter(Objects::nonNull)
          .min(Comparator.comparingLong(reserved -> reserved.from))
          .map(this::behind);
    }
    return queue.licenses.lacking(shape.licenses(), window, List.of()).map(this::forLicense);
  }

  private Obstacle behind(Reserved reserved) {
    boolean hidden = queue.machine.config().privateData().contains(PrivateData.RESERVATIONS);
    String named = hidden ? "a reservation" : reserved.toString();
    return new Obstacle(
        Wait.Kind.RESERVATION,
        reserved.from <= queue.machine.now()
            ? named + " has nodes that it needs"
            : "it might run into "
                + named
                + ", which begins at "
                + reserved.spec.start().truncatedTo(ChronoUnit.SECONDS),
        "it can start after the reservation, or on other nodes when they are free");
  }

  private Obstacle forLicense(Resource license) {
    Set<Booking> holders = queue.timeline.holding(license.name());
    return new Obstacle(
        Wait.Kind.LICENSES,
        "it needs "
            + license.count()
            + " of licence "
            + license.name()
            + ", and too many are "
            + (holders.isEmpty()
                ? "reserved"
                : "reserved or held by " + names(holders.stream().map(Booking::job))),
        "it can start when enough are free");
  }

  private Obstacle behindAnotherPool(Lane lane) {
    Optional<Applicant> rival =
        queue.activePools().stream()
            .filter(pool -> pool != lane.pool && pool.nodes().intersects(lane.pool.nodes()))
            .map(Cursor::new)
            .sorted()
            .flatMap(cursor -> headOf(cursor.pool).stream())
            .findFirst()
            .or(() -> shutOutRival(lane))
            .map(Lane::first);
    return rival
        .map(
            job ->
                new Obstacle(
                    Wait.Kind.PRIORITY,
                    "the free nodes are kept for job " + job.id(),
                    "it starts after that job"))
        .orElse(new Obstacle(Wait.Kind.RESOURCES, "there is room for it", "it is next to start"));
  }

  /**
   * One that must wait for a reservation to end heads no pool, but has a claim on the time after.
   */
  private Optional<Lane> shutOutRival(Lane lane) {
    return queue.activePools().stream()
        .filter(pool -> pool.nodes().intersects(lane.pool.nodes()))
        .flatMap(pool -> pool.order.values().stream())
        .filter(other -> other.first() != lane.first() && !isSetAside(other) && isShutOut(other))
        .findFirst();
  }

  private String inTheWayOf(Claim claim) {
    List<JobId> jobs =
        claim.placement.nodes().stream()
            .flatMap(node -> node.shares().stream())
            .filter(share -> share.endsBy() <= claim.from)
            .map(Share::job)
            .toList();
    return jobs.isEmpty()
        ? ""
        : "; it waits for " + names(jobs.stream()) + " on " + claim.placement.hosts();
  }

  private static String names(Stream<JobId> jobs) {
    List<JobId> all = jobs.distinct().toList();
    return (all.size() == 1 ? "job " : "jobs ")
        + all.stream().limit(JOBS_NAMED).map(JobId::toString).collect(Collectors.joining(", "))
        + (all.size() > JOBS_NAMED ? " and " + (all.size() - JOBS_NAMED) + " more" : "");
  }
}
