package dev.muster.core.controller.queue;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.collect.ImmutableMap.toImmutableMap;

import com.google.common.base.Suppliers;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.api.Partition;
import dev.muster.api.PriorityFactor;
import dev.muster.api.SchedulingConfig;
import dev.muster.api.spi.NodeChoice;
import dev.muster.api.spi.QueuedJob;
import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.placement.Area;
import dev.muster.core.controller.placement.Demand;
import dev.muster.core.controller.placement.Room;
import dev.muster.core.controller.policy.ByPriority;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps the lanes in the order that the policy gives, and shields the queue from its faults. */
final class Ranking {
  private static final Logger LOG = LoggerFactory.getLogger(Ranking.class);
  private static final long RANK_LIFETIME = Duration.ofSeconds(1).toNanos();
  private static final long WARNING_INTERVAL = Duration.ofMinutes(1).toNanos();
  private static final int RANKS_PER_PASS = 512;
  private static final int MAX_CANDIDATES = 4096;

  private final JobQueue queue;
  private final Policies policies;
  private final Instant origin;

  /** The lane that was ranked longest ago comes first. */
  private final Set<Lane> byAge = new LinkedHashSet<>();

  private Policies.Known policy;
  private long nextWarning = Long.MIN_VALUE;
  List<PriorityFactor> weightedFactors;
  double largestPriorityFactor;

  Ranking(JobQueue queue, Policies policies) {
    this.queue = queue;
    this.policies = policies;

    this.origin = queue.machine.loop().wallAt(0);
    reconfigured();
  }

  boolean backfills() {
    return policy.backfills();
  }

  boolean choosesNodes() {
    return policy.isHostsOwn();
  }

  /** What a policy may go by, besides what the queue does. */
  List<Object> labels(JobSpec spec) {
    return policies.hasHostsOwn() ? List.of(spec.name(), spec.attributes()) : List.of();
  }

  void reconfigured() {
    SchedulingConfig config = queue.config();
    policy = policies.chosenBy(config);
    weightedFactors =
        Stream.of(PriorityFactor.values()).filter(factor -> config.weight(factor) > 0).toList();
    largestPriorityFactor =
        config.partitions().stream().mapToInt(Partition::priorityFactor).reduce(1, Math::max);
    List.copyOf(byAge).forEach(this::place);
  }

  /** Ranks a lane by its first job, or takes it out of the order if it has none. */
  void place(Lane lane) {
    Rank rank = lane.jobs.isEmpty() ? null : rankOf(lane, lane.first());
    boolean isAmongNewest = lane.rank != null && rank != null && lane.rankedAt == queue.now();
    if (!Objects.equals(rank, lane.rank)) {
      move(lane, rank);
      lane.rank = rank;
      lane.pool.changes++;
    }
    if (isAmongNewest) {
      return;
    }
    byAge.remove(lane);
    if (rank != null) {
      lane.rankedAt = queue.now();
      byAge.add(lane);
    }
  }

  private static void move(Lane lane, @Nullable Rank rank) {
    if (lane.rank != null) {
      if (rank != null && passesNoLane(lane, rank)) {
        lane.place.moveTo(rank);
        return;
      }
      lane.pool.order.remove(lane.place);
      lane.shape.order.remove(lane.place);
    }
    if (rank != null) {
      lane.place.moveTo(rank);
      lane.pool.order.put(lane.place, lane);
      lane.shape.order.put(lane.place, lane);
    }
  }

  /** A shape's order is part of its pool's, so the answer holds for both. */
  private static boolean passesNoLane(Lane lane, Rank rank) {
    if (rank.compareTo(lane.place) < 0) {
      Rank before = lane.pool.order.lowerKey(lane.place);
      return before == null || before.compareTo(rank) < 0;
    }
    Rank after = lane.pool.order.higherKey(lane.place);
    return after == null || rank.compareTo(after) < 0;
  }

  void refresh() {
    // A priority with no weighted factors stands still, so only starvation can move its job.
    long lifetime =
        policy.policy() instanceof ByPriority && weightedFactors.isEmpty()
            ? Math.max(RANK_LIFETIME, queue.config().starvationLimit().toNanos() / 100)
            : RANK_LIFETIME;
    for (int i = 0; i < RANKS_PER_PASS && !byAge.isEmpty(); i++) {
      Lane oldest = byAge.iterator().next();
      if (queue.now() - oldest.rankedAt < lifetime) {
        return;
      }
      place(oldest);
    }
  }

  Rank rankOf(Lane lane, Applicant job) {
    long waited = queue.now() - Math.max(job.eligibleSince(), lane.lastServed);
    boolean starving =
        lane.pool.latestInTurn > job.id().value()
            && waited >= queue.config().starvationLimit().toNanos();
    QueuedJob view = new QueuedJobView(queue, lane, job, origin);
    return new Rank(starving, score(view), job.turn());
  }

  double priorityOf(Lane lane, Applicant job) {
    return new QueuedJobView(queue, lane, job, origin).priority();
  }

  private double score(QueuedJob job) {
    try {
      double score = policy.policy().rank(job);
      checkArgument(!Double.isNaN(score), "its rank is NaN");
      return score;
    } catch (Throwable e) {
      warn(job, e);
      return job.priority();
    }
  }

  /** The nodes that a host's policy wants tried first. */
  List<Node> preferredNodes(Lane lane, Area area) {
    QueuedJob job = new QueuedJobView(queue, lane, lane.first(), origin);
    Choice choice = new Choice(job, Suppliers.memoize(() -> offers(lane.shape.demand(), area)));
    try {
      return choose(choice);
    } catch (Throwable e) {
      warn(job, e);
      return List.of();
    }
  }

  /** Whatever a policy throws is no fault of the controller's. */
  private void warn(QueuedJob about, Throwable e) {
    if (queue.now() >= nextWarning) {
      nextWarning = queue.now() + WARNING_INTERVAL;
      LOG.warn(
          "Policy {} failed on job {}, and its answer is ignored", policy.name(), about.id(), e);
    }
  }

  private record Offer(NodeSpec node, int freeCpus, OptionalLong freeMemoryMb, int tasks)
      implements NodeChoice.Candidate {}

  private record Choice(QueuedJob job, Supplier<Map<String, Offer>> offers) implements NodeChoice {
    @Override
    public List<Candidate> candidates() {
      return List.copyOf(offers.get().values());
    }
  }

  private List<Node> choose(Choice choice) {
    Set<Node> nodes = new LinkedHashSet<>();
    for (String name : policy.policy().preferredNodes(choice)) {
      checkArgument(
          choice.offers.get().containsKey(name), "it prefers %s, which is not a candidate", name);
      checkArgument(nodes.add(queue.nodes.get(name)), "it prefers %s twice", name);
    }
    return List.copyOf(nodes);
  }

  private Map<String, Offer> offers(Demand demand, Area area) {
    return queue
        .nodesOf(area.nodes())
        .map(node -> offer(node, area.rooms().apply(node), demand))
        .filter(offer -> offer.tasks > 0)
        .limit(MAX_CANDIDATES)
        .collect(toImmutableMap(offer -> offer.node.name(), offer -> offer));
  }

  private static Offer offer(Node node, Room room, Demand demand) {
    return new Offer(node.spec(), room.cpus(), room.memoryMb(), demand.capacity(node, room));
  }
}
