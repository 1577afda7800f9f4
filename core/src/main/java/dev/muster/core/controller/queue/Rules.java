package dev.muster.core.controller.queue;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.muster.api.JobArray;
import dev.muster.api.JobSpec;
import dev.muster.api.Partition;
import dev.muster.api.Partition.State;
import dev.muster.api.PendingReason;
import dev.muster.api.Resource;
import dev.muster.api.SchedulerException;
import dev.muster.api.SchedulerException.Code;
import dev.muster.api.SchedulingConfig;
import dev.muster.core.controller.placement.Area;
import dev.muster.core.controller.placement.Demand;
import dev.muster.core.controller.placement.Placement;
import dev.muster.core.controller.placement.Room;
import dev.muster.core.shared.loop.Mistakes;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.protocol.Footprint;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Applies the site's rules: at submission, and again before each start. */
public final class Rules {
  private static final Logger LOG = LoggerFactory.getLogger(Rules.class);
  private static final String WHEN_QUOTA_ALLOWS = "it can start when the quota allows";

  private final JobQueue queue;
  private Optional<String> defaultPartition = Optional.empty();

  Rules(JobQueue queue) {
    this.queue = queue;
  }

  void configure(SchedulingConfig config) {
    List<Partition> all = config.partitions();
    defaultPartition =
        Stream.concat(all.stream().filter(Partition::isDefault), all.stream())
            .findFirst()
            .map(Partition::name);
  }

  /** Fills in a job's account, partitions and time limit, or refuses a job that can never run. */
  public JobSpec admit(JobSpec submitted) {
    JobSpec spec = withDefaults(submitted);
    checkAccount(spec);
    spec.reservation().ifPresent(name -> checkReservation(name, spec));
    Association association = queue.accounting.of(spec);
    association.checkRoomFor(spec.array().map(JobArray::size).orElse(1));
    checkCanRun(spec, association, true);
    return spec;
  }

  /** Refuses the new spec of a pending job if that could never run. It may stay where it is. */
  public void checkCanRun(JobSpec spec, boolean entersPartitions) {
    spec.partitions().forEach(this::existing);
    checkCanRun(spec, queue.accounting.of(spec), entersPartitions);
  }

  /** Refuses a time limit that the partition of an attempt does not allow. */
  public void checkTimeLimit(Booking attempt, JobSpec spec) {
    Partition partition = queue.partition(attempt.partition);
    Optional<String> excess = Optional.ofNullable(partition).flatMap(its -> excessTime(its, spec));
    if (excess.isPresent()) {
      throw unsatisfiable(excess.get());
    }
  }

  private void checkCanRun(JobSpec spec, Association association, boolean enters) {
    List<String> refusals = new ArrayList<>(0);
    for (String name : JobQueue.partitionsOf(spec)) {
      whyNeverIn(name, spec, association, enters).ifPresent(refusals::add);
    }
    if (refusals.size() == JobQueue.partitionsOf(spec).size()) {
      throw unsatisfiable("the job can never run: " + String.join("; ", refusals));
    }
  }

  /** How long an attempt, whose spec names its one partition, may run past its time limit. */
  public Duration overTimeLimit(JobSpec spec) {
    return Optional.ofNullable(queue.partition(JobQueue.partitionsOf(spec).get(0)))
        .flatMap(Partition::overTimeLimit)
        .orElse(queue.config().overTimeLimit());
  }

  /** What keeps a lane's first job from starting, however much room there is. */
  Optional<Obstacle> obstacle(Lane lane) {
    // An estimate asks this of thousands of lanes, for which a chain of lambdas is too slow.
    Optional<Obstacle> found = ofPartition(lane);
    found = found.isPresent() ? found : ofReservation(lane);
    found = found.isPresent() ? found : ofMemory(lane);
    return found.isPresent() ? found : ofLimits(lane, 1);
  }

  /** Whether something other than a lack of room keeps a lane waiting. */
  boolean setsAside(Lane lane) {
    return lane.overQuota != null || obstacle(lane).isPresent() || !lane.shape.fitsNodesInService();
  }

  private Optional<Obstacle> ofMemory(Lane lane) {
    if (!queue.memory.hasRoomToStart()) {
      return limit(
          PendingReason.CONTROLLER_MEMORY,
          queue.memory.describeFull(),
          "it can start when running jobs have ended");
    }
    return lane.key.requeued() || !queue.memory.hasTooManyRequeued()
        ? Optional.empty()
        : limit(
            PendingReason.CONTROLLER_MEMORY,
            queue.memory.describeFull(),
            "it can start when jobs that wait for another attempt have ended");
  }

  /** What keeps so many of a lane's jobs from running besides those that do. */
  Optional<Obstacle> ofLimits(Lane lane, int jobs) {
    Throttle throttle = lane.key.throttle();
    if (throttle != null && throttle.running + jobs > throttle.limit) {
      String most = Text.count(throttle.limit, "task");
      String detail = "array " + throttle.array + " may run " + most + " at a time";
      return limit(PendingReason.ARRAY_THROTTLE, detail, "it can start when one of them ends");
    }
    return lane.key.association().hasQuotas()
        ? ofQuotas(lane, jobs, lane.shape.demand().cpus(), lane.shape.resources())
        : Optional.empty();
  }

  Optional<Obstacle> ofQuotas(Lane lane, Placement placement) {
    Footprint taken = placement.footprint();
    return ofQuotas(lane, 1, taken.cpusInAll(), taken.resourcesInAll());
  }

  /** A job that waits for a quota is first in its line, or smaller ones would starve it. */
  private Optional<Obstacle> ofQuotas(Lane lane, int jobs, long cpus, List<Resource> resources) {
    for (QuotaCounter counter : lane.key.association().counters) {
      QuotaCounter.Excess excess = counter.exceededBy(jobs, cpus, resources).orElse(null);
      if (excess != null) {
        if (jobs == 1
            && queue.isPassing()
            && counter.neverAllows(cpus, resources).isEmpty()
            && lane.shape.fitsNodesInService()) {
          counter.line(lane, excess, queue.passes());
        }
        return limit(excess.reason(), excess.detail(), WHEN_QUOTA_ALLOWS);
      }
      QuotaCounter.First ahead = counter.ahead(lane, resources, queue.passes()).orElse(null);
      if (ahead != null) {
        String detail = "job " + ahead.lane().first().id() + " is first in line for the quota of ";
        return limit(ahead.reason(), detail + counter, WHEN_QUOTA_ALLOWS);
      }
    }
    return Optional.empty();
  }

  private static Optional<Obstacle> limit(PendingReason reason, String detail, String outcome) {
    return Optional.of(new Obstacle(reason, detail, outcome));
  }

  private Optional<Obstacle> ofPartition(Lane lane) {
    Partition partition = lane.pool.partition();
    if (lane.pool.key.partition().isEmpty() && lane.shape.licenses().isEmpty()) {
      return Optional.empty();
    }
    if (partition == null) {
      String name = Text.line(lane.pool.key.partition());
      return closed(PendingReason.CONFIGURATION, "there is no partition " + name + " any more");
    }
    return switch (partition.state()) {
      case DOWN -> closed(PendingReason.PARTITION_DOWN, named(partition) + " is DOWN");
      case INACTIVE -> closed(PendingReason.PARTITION_INACTIVE, named(partition) + " is INACTIVE");
      default -> breach(partition, lane.first().spec(), lane.shape);
    };
  }

  private static Optional<Obstacle> closed(PendingReason reason, String detail) {
    return Optional.of(new Obstacle(reason, detail, "it can start once the configuration allows"));
  }

  private Optional<Obstacle> ofReservation(Lane lane) {
    Reserved reserved = lane.pool.reserved();
    if (reserved == null) {
      return Optional.empty();
    } else if (!reserved.admits(lane.first().spec()) || reserved.to <= queue.now()) {
      String why = reserved + " does not admit it";
      return Optional.of(
          new Obstacle(PendingReason.RESERVATION, why, "it will be cancelled", reserved.to));
    } else if (reserved.from > queue.now()) {
      String why = reserved + " has not begun";
      return Optional.of(
          new Obstacle(PendingReason.RESERVATION, why, "it can start", reserved.from));
    }
    return Optional.empty();
  }

  private JobSpec withDefaults(JobSpec spec) {
    Optional<String> account =
        spec.account().isPresent() ? Optional.empty() : queue.accounting.defaultAccount(spec);
    if (account.isEmpty() && defaultPartition.isEmpty() && spec.partitions().isEmpty()) {
      return spec;
    }
    JobSpec.Builder filled = spec.toBuilder();
    account.ifPresent(filled::account);
    List<String> names =
        spec.partitions().isEmpty() ? defaultPartition.stream().toList() : spec.partitions();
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
      List<Partition> all = queue.config().partitions();
      String only = all.stream().map(Partition::name).collect(joining(", ", ", only ", ""));
      String others = all.isEmpty() ? ": the cluster has none" : only;
      throw unsatisfiable(Text.line("there is no partition " + name + others));
    }
    return partition;
  }

  private void checkAccount(JobSpec spec) {
    SchedulingConfig config = queue.config();
    if (spec.account().isEmpty() || config.accounts().isEmpty()) {
      return;
    }
    String account = spec.account().get();
    if (queue.quotas.ofAccount(account).isEmpty()) {
      throw unsatisfiable("there is no account " + Text.line(account));
    }
    Set<String> members = config.members(account);
    if (!members.isEmpty() && spec.user().filter(members::contains).isEmpty()) {
      throw forbidden(spec, "charge account " + account);
    }
  }

  private void checkReservation(String name, JobSpec spec) {
    Reserved reserved = queue.reservations.find(name);
    if (reserved == null) {
      throw unsatisfiable("there is no reservation " + Text.line(name));
    } else if (!reserved.admits(spec)) {
      throw forbidden(spec, "run in " + reserved);
    }
    for (Resource license : spec.licenses()) {
      long reservedCount = reserved.licenses(license.name());
      if (reservedCount > 0 && reservedCount < license.count()) {
        throw unsatisfiable(
            reserved + " has only " + reservedCount + " of licence " + license.name());
      }
    }
  }

  private Optional<String> whyNeverIn(
      String name, JobSpec spec, Association association, boolean enters) {
    Partition partition = requireNonNull(queue.partition(name));
    if (enters && (partition.state() == State.DRAIN || partition.state() == State.INACTIVE)) {
      return Optional.of(named(partition) + " is " + partition.state() + ", and accepts no jobs");
    }
    Shape shape = queue.shapeOf(spec, name);
    if (!shape.warned && shape.nodes().isEmpty() && !shape.pool.nodes().isEmpty()) {
      shape.warned = true;
      LOG.warn("A job needs {}, and waits for a node that has it", shape.key.need());
    }
    String where =
        spec.reservation()
            .map(reservation -> "in reservation " + Text.line(reservation) + ", ")
            .orElse(name.isEmpty() ? "" : "in " + named(partition) + ", ");
    return breach(partition, spec, shape)
        .map(Obstacle::detail)
        .or(() -> shape.misfit().map(where::concat))
        .or(() -> association.neverAllows(shape.demand().cpus(), shape.resources()))
        .or(() -> whyNoNodesAreWithin(association, spec, shape));
  }

  /** A job may take more than it asks for, on whichever nodes it gets. */
  private Optional<String> whyNoNodesAreWithin(Association association, JobSpec spec, Shape shape) {
    boolean mayTakeMore = spec.exclusive() || shape.demand().countsResources();
    if (!mayTakeMore || association.counters.stream().noneMatch(QuotaCounter::limitsSize)) {
      return Optional.empty();
    }
    Demand demand = shape.demand();
    List<QuotaCounter> idle = association.counters.stream().map(QuotaCounter::idle).toList();
    QuotaFit fit = new QuotaFit(queue.nodes, idle, demand, queue.placer::foresee);
    Area all = new Area(shape.pool.nodes(), node -> Room.idle(node, demand));
    Optional<Placement> first = queue.placer.foresee(demand, all);
    if (first.isEmpty() || fit.allows(first.get()) || fit.within(all).isPresent()) {
      return Optional.empty();
    }
    Footprint taken = first.get().footprint();
    String where = spec.exclusive() ? "with whole nodes, " : "on the nodes that it may use, ";
    return association.neverAllows(taken.cpusInAll(), taken.resourcesInAll()).map(where::concat);
  }

  private Optional<Obstacle> breach(Partition partition, JobSpec spec, Shape shape) {
    int nodes = shape.demand().leastNodes();
    Optional<String> excess = excessTime(partition, spec);
    PendingReason reason = PendingReason.PARTITION_NODE_LIMIT;
    String breach;
    if (excess.isPresent()) {
      return closed(PendingReason.PARTITION_TIME_LIMIT, excess.get());
    } else if (nodes > partition.maxNodes().orElse(Integer.MAX_VALUE)) {
      String most = Text.count(partition.maxNodes().orElseThrow(), "node");
      breach = " allows " + most + ", and it needs " + nodes;
    } else if (nodes < partition.minNodes()) {
      breach = " wants at least " + partition.minNodes() + " nodes, and it can use " + nodes;
    } else if (!partition.accepts(spec.account())) {
      Optional<String> account = spec.account().map(name -> "account " + Text.line(name));
      reason = PendingReason.PARTITION_CLOSED_TO_ACCOUNT;
      breach = " is closed to " + account.orElse("jobs with no account");
    } else {
      return queue
          .licenses
          .whyNeverEnough(spec.licenses())
          .flatMap(why -> closed(PendingReason.CONFIGURATION, why));
    }
    return closed(reason, named(partition) + breach);
  }

  private static Optional<String> excessTime(Partition partition, JobSpec spec) {
    Duration most = partition.maxTime().orElse(null);
    if (most == null || Lane.timeLimitOf(spec) <= most.toNanos()) {
      return Optional.empty();
    }
    String own = spec.timeLimit().map(Text::duration).orElse("none");
    return Optional.of(
        named(partition)
            + " allows a time limit of "
            + Text.duration(most)
            + ", and it has "
            + own);
  }

  private static String named(Partition partition) {
    return "partition " + Text.line(partition.name());
  }

  private static SchedulerException unsatisfiable(String why) {
    return new SchedulerException(Code.UNSATISFIABLE, why);
  }

  private static SchedulerException forbidden(JobSpec spec, String action) {
    String who = spec.user().map(user -> "user " + user).orElse("a job with no user");
    return new SchedulerException(Code.FORBIDDEN, Text.line(who + " may not " + action));
  }
}
