package dev.muster.core.controller.queue;

import static java.util.Objects.requireNonNull;

import dev.muster.api.JobArray;
import dev.muster.api.JobSpec;
import dev.muster.api.Partition;
import dev.muster.api.Resource;
import dev.muster.api.SchedulerException;
import dev.muster.api.SchedulingConfig;
import dev.muster.api.Wait;
import dev.muster.core.controller.placement.Area;
import dev.muster.core.controller.placement.Demand;
import dev.muster.core.controller.placement.Placement;
import dev.muster.core.controller.placement.Room;
import dev.muster.core.shared.loop.Mistakes;
import dev.muster.core.shared.loop.Text;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Applies the site's rules: at submission, and again before each start. */
public final class Rules {
  private final JobQueue queue;

  Rules(JobQueue queue) {
    this.queue = queue;
  }

  /** Fills in a job's account, partitions and time limit, or refuses a job that can never run. */
  public JobSpec admit(JobSpec submitted) {
    JobSpec spec = withDefaults(submitted);
    checkAccount(spec);
    spec.reservation().ifPresent(name -> checkReservation(name, spec));
    Association association = queue.accounting.of(spec);
    association.checkRoomFor(spec.array().map(JobArray::size).orElse(1));
    List<String> refusals = new ArrayList<>(0);
    for (String name : JobQueue.partitionsOf(spec)) {
      whyNeverIn(name, spec, association).ifPresent(refusals::add);
    }
    if (refusals.size() == JobQueue.partitionsOf(spec).size()) {
      throw new SchedulerException(
          SchedulerException.Code.UNSATISFIABLE,
          "the job can never run: " + String.join("; ", refusals));
    }
    return spec;
  }

  /** How long an attempt, whose spec names its one partition, may run past its time limit. */
  public Duration overTimeLimit(JobSpec spec) {
    return Optional.ofNullable(queue.partition(JobQueue.partitionsOf(spec).get(0)))
        .flatMap(Partition::overTimeLimit)
        .orElse(queue.machine.config().scheduling().overTimeLimit());
  }

  /** What keeps a lane's first job from starting, however much room there is. */
  Optional<Obstacle> obstacle(Lane lane) {
    return ofPartition(lane)
        .or(() -> ofReservation(lane))
        .or(this::ofMemory)
        .or(() -> ofLimits(lane, 1));
  }

  private Optional<Obstacle> ofMemory() {
    return queue.memory.hasRoomToStart()
        ? Optional.empty()
        : Optional.of(
            new Obstacle(
                Wait.Kind.LIMIT,
                queue.memory.describeFull(),
                "it can start when running jobs have ended"));
  }

  /** What keeps so many of a lane's jobs from running besides those that do. */
  Optional<Obstacle> ofLimits(Lane lane, int jobs) {
    Throttle throttle = lane.key.throttle();
    if (throttle != null && throttle.running + jobs > throttle.limit) {
      return Optional.of(
          new Obstacle(
              Wait.Kind.LIMIT,
              "array "
                  + throttle.array
                  + " may run "
                  + Text.count(throttle.limit, "task")
                  + " at a time",
              "it can start when one of them ends"));
    }
    return lane.key.association().hasQuotas()
        ? ofQuotas(lane, jobs, lane.shape.demand().cpus(), lane.shape.resources())
        : Optional.empty();
  }

  /**
   * A job that a quota keeps waiting is first in that quota's line, or smaller ones would starve
   * it.
   */
  Optional<Obstacle> ofQuotas(Lane lane, int jobs, long cpus, List<Resource> resources) {
    for (Tally tally : lane.key.association().tallies) {
      Optional<Tally.Excess> excess = tally.exceededBy(jobs, cpus, resources);
      if (excess.isPresent()
          && jobs == 1
          && queue.isPassing()
          && tally.neverAllows(cpus, resources).isEmpty()) {
        tally.line(lane, excess.get(), queue.passes());
      }
      Optional<String> exceeded =
          excess
              .map(Tally.Excess::detail)
              .or(
                  () ->
                      tally
                          .ahead(lane, resources, queue.passes())
                          .map(
                              first ->
                                  "job "
                                      + first.first().id()
                                      + " is first in line for the quota of "
                                      + tally));
      if (exceeded.isPresent()) {
        return Optional.of(
            new Obstacle(Wait.Kind.LIMIT, exceeded.get(), "it can start when the quota allows"));
      }
    }
    return Optional.empty();
  }

  private Optional<Obstacle> ofPartition(Lane lane) {
    Partition partition = lane.pool.partition();
    if (partition == Pool.WHOLE_CLUSTER && lane.shape.licenses().isEmpty()) {
      return Optional.empty();
    }
    Optional<String> why;
    if (partition == null) {
      why =
          Optional.of(
              "there is no partition " + Text.line(lane.pool.key.partition()) + " any more");
    } else if (partition.state() == Partition.State.DOWN
        || partition.state() == Partition.State.INACTIVE) {
      why = Optional.of(named(partition) + " is " + partition.state());
    } else {
      why = breach(partition, lane.first().spec(), lane.shape);
    }
    return why.map(
        detail ->
            new Obstacle(
                Wait.Kind.PARTITION, detail, "it can start once the configuration allows"));
  }

  private Optional<Obstacle> ofReservation(Lane lane) {
    Reserved reserved = lane.pool.reserved();
    if (reserved == null) {
      return Optional.empty();
    } else if (!reserved.admits(lane.first().spec()) || reserved.to <= queue.machine.now()) {
      return Optional.of(
          new Obstacle(
              Wait.Kind.RESERVATION,
              reserved + " does not admit it",
              "it will be cancelled",
              reserved.to));
    }
    return reserved.from <= queue.machine.now()
        ? Optional.empty()
        : Optional.of(
            new Obstacle(
                Wait.Kind.RESERVATION, reserved + " has not begun", "it can start", reserved.from));
  }

  private JobSpec withDefaults(JobSpec spec) {
    Optional<String> account =
        spec.account().isPresent() ? Optional.empty() : queue.accounting.defaultAccount(spec);
    if (account.isEmpty() && queue.defaultPartition().isEmpty() && spec.partitions().isEmpty()) {
      return spec;
    }
    JobSpec.Builder filled = spec.toBuilder();
    account.ifPresent(filled::account);
    List<String> names =
        spec.partitions().isEmpty()
            ? queue.defaultPartition().stream().toList()
            : spec.partitions();
    List<Partition> partitions = names.stream().map(this::existing).toList();
    if (spec.timeLimit().isEmpty()) {
      partitions.stream()
          .flatMap(partition -> partition.defaultTime().stream())
          .min(Comparator.naturalOrder())
          .ifPresent(filled::timeLimit);
    }
    return Mistakes.parse(() -> filled.partitions(names.toArray(String[]::new)).build());
  }

  private Partition existing(String name) {
    Partition partition = queue.partition(name);
    if (partition == null) {
      List<Partition> all = queue.machine.config().scheduling().partitions();
      throw new SchedulerException(
          SchedulerException.Code.UNSATISFIABLE,
          Text.line(
              "there is no partition "
                  + name
                  + (all.isEmpty()
                      ? ": the cluster has none"
                      : all.stream()
                          .map(Partition::name)
                          .collect(Collectors.joining(", ", ", only ", "")))));
    }
    return partition;
  }

  private void checkAccount(JobSpec spec) {
    SchedulingConfig config = queue.machine.config().scheduling();
    if (spec.account().isEmpty() || config.accounts().isEmpty()) {
      return;
    }
    String account = spec.account().get();
    if (!config.accounts().containsKey(account)) {
      throw new SchedulerException(
          SchedulerException.Code.UNSATISFIABLE, "there is no account " + Text.line(account));
    }
    Set<String> members = config.members(account);
    if (!members.isEmpty() && spec.user().filter(members::contains).isEmpty()) {
      throw forbidden(spec, "charge account " + account);
    }
  }

  private void checkReservation(String name, JobSpec spec) {
    Reserved reserved = queue.reservations.find(name);
    if (reserved == null) {
      throw new SchedulerException(
          SchedulerException.Code.UNSATISFIABLE, "there is no reservation " + Text.line(name));
    } else if (!reserved.admits(spec)) {
      throw forbidden(spec, "run in " + reserved);
    }
    for (Resource license : spec.licenses()) {
      long reservedCount = reserved.licenses(license.name());
      if (reservedCount > 0 && reservedCount < license.count()) {
        throw new SchedulerException(
            SchedulerException.Code.UNSATISFIABLE,
            reserved + " has only " + reservedCount + " of licence " + license.name());
      }
    }
  }

  private Optional<String> whyNeverIn(String name, JobSpec spec, Association association) {
    Partition partition = requireNonNull(queue.partition(name));
    if (partition.state() == Partition.State.DRAIN
        || partition.state() == Partition.State.INACTIVE) {
      return Optional.of(named(partition) + " is " + partition.state() + ", and accepts no jobs");
    }
    Shape shape = queue.shapeOf(spec, name);
    String where =
        spec.reservation()
            .map(reservation -> "in reservation " + Text.line(reservation) + ", ")
            .orElse(name.isEmpty() ? "" : "in " + named(partition) + ", ");
    Optional<String> why =
        breach(partition, spec, shape).or(() -> shape.misfit().map(misfit -> where + misfit));
    for (Tally tally : association.tallies) {
      why = why.or(() -> tally.neverAllows(shape.demand().cpus(), shape.resources()));
    }
    return why.or(() -> whyNoNodesAreWithin(association, spec, shape));
  }

  /** A job may take more than it asks for, on whichever nodes it gets. */
  private Optional<String> whyNoNodesAreWithin(Association association, JobSpec spec, Shape shape) {
    boolean mayTakeMore = spec.exclusive() || shape.demand().countsResources();
    if (!mayTakeMore || association.tallies.stream().noneMatch(Tally::limitsSize)) {
      return Optional.empty();
    }
    Demand demand = shape.demand();
    List<Tally> idle = association.tallies.stream().map(Tally::idle).toList();
    QuotaFit fit =
        new QuotaFit(queue.nodes, idle, demand, area -> queue.placer.foresee(demand, area));
    Area all = new Area(shape.pool.nodes(), node -> Room.idle(node, demand));
    return queue
        .placer
        .foresee(demand, all)
        .filter(first -> !fit.allows(first) && fit.within(all).isEmpty())
        .map(Placement::footprint)
        .flatMap(
            taken ->
                idle.stream()
                    .flatMap(
                        tally ->
                            tally.neverAllows(taken.cpusInAll(), taken.resourcesInAll()).stream())
                    .findFirst())
        .map(
            why ->
                (spec.exclusive() ? "with whole nodes, " : "on the nodes that it may use, ") + why);
  }

  private Optional<String> breach(Partition partition, JobSpec spec, Shape shape) {
    int nodes = shape.demand().leastNodes();
    if (partition.maxTime().isPresent()
        && Lane.timeLimitOf(spec) > partition.maxTime().get().toNanos()) {
      return Optional.of(
          named(partition)
              + " allows a time limit of "
              + Text.duration(partition.maxTime().get())
              + ", and it has "
              + spec.timeLimit().map(Text::duration).orElse("none"));
    } else if (nodes > partition.maxNodes().orElse(Integer.MAX_VALUE)) {
      return Optional.of(
          named(partition)
              + " allows "
              + Text.count(partition.maxNodes().orElseThrow(), "node")
              + ", and it needs "
              + nodes);
    } else if (nodes < partition.minNodes()) {
      return Optional.of(
          named(partition)
              + " wants at least "
              + partition.minNodes()
              + " nodes, and it can use "
              + nodes);
    } else if (!partition.accepts(spec.account())) {
      return Optional.of(
          named(partition)
              + " is closed to "
              + spec.account()
                  .map(account -> "account " + Text.line(account))
                  .orElse("jobs with no account"));
    }
    for (Resource license : spec.licenses()) {
      Optional<String> why = queue.licenses.whyNeverEnough(license);
      if (why.isPresent()) {
        return why;
      }
    }
    return Optional.empty();
  }

  private static String named(Partition partition) {
    return "partition " + Text.line(partition.name());
  }

  private static SchedulerException forbidden(JobSpec spec, String action) {
    return new SchedulerException(
        SchedulerException.Code.FORBIDDEN,
        Text.line(
            spec.user().map(user -> "user " + user).orElse("a job with no user")
                + " may not "
                + action));
  }
}
