package dev.muster.core.controller.queue;

import static com.google.common.base.Preconditions.checkArgument;

import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.api.spi.NodeChoice;
import dev.muster.api.spi.QueuedJob;
import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.placement.Area;
import dev.muster.core.controller.placement.Room;
import dev.muster.core.controller.policy.ByPriority;
import dev.muster.core.shared.loop.Machine;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Supplier;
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
  private final Machine machine;
  private final Policies policies;
  private final Instant origin;

  /** The one that was ranked longest ago first. */
  private final Set<Lane> byAge = new LinkedHashSet<>();

  private Policies.Known policy;
  private long nextWarning = Long.MIN_VALUE;

  Ranking(JobQueue queue, Policies policies) {
    this.queue = queue;
    this.machine = queue.machine;
    this.policies = policies;
    this.policy = policies.chosenBy(machine.config().scheduling());
    this.origin = machine.loop().wallAt(0);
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
    policy = policies.chosenBy(machine.config().scheduling());
    List.copyOf(byAge).forEach(this::place);
  }

  /** Ranks a lane by its first job, or takes it out of the order if it has none. */
  void place(Lane lane) {
    Rank rank = lane.jobs.isEmpty() ? null : rankOf(lane, lane.first());
    if (!Objects.equals(rank, lane.rank)) {
      if (lane.rank != null) {
        lane.pool.order.remove(lane.rank);
        lane.shape.order.remove(lane.rank);
      }
      if (rank != null) {
        lane.pool.order.put(rank, lane);
        lane.shape.order.put(rank, lane);
      }
      lane.rank = rank;
      lane.pool.changes++;
    }
    byAge.remove(lane);
    if (rank != null) {
      lane.rankedAt = machine.now();
      byAge.add(lane);
    }
  }

  void refresh() {
    // A priority with no weighted factors stands still, so only starvation can move its job.
    long lifetime =
        policy.policy() instanceof ByPriority && queue.weightedFactors().isEmpty()
            ? Math.max(
                RANK_LIFETIME, machine.config().scheduling().starvationLimit().toNanos() / 100)
            : RANK_LIFETIME;
    for (int i = 0; i < RANKS_PER_PASS && !byAge.isEmpty(); i++) {
      Lane oldest = byAge.iterator().next();
      if (machine.now() - oldest.rankedAt < lifetime) {
        return;
      }
      place(oldest);
    }
  }

  Rank rankOf(Lane lane, Applicant job) {
    long waited = machine.now() - Math.max(job.eligibleSince(), lane.lastServed);
    boolean starving =
        lane.pool.latestInTurn > job.id().value()
            && waited >= machine.config().scheduling().starvationLimit().toNanos();
    QueuedJob view = new QueuedJobView(queue, lane, job, origin);
    double score =
        ask(
                () -> {
                  double answer = policy.policy().rank(view);
                  checkArgument(!Double.isNaN(answer), "its rank is NaN");
                  return answer;
                },
                job)
            .orElseGet(view::priority);
    return new Rank(starving, score, job.turn());
  }

  /** The nodes that a host's policy wants tried first. */
  List<Node> preferredNodes(Lane lane, Area area) {
    Choice choice = new Choice(lane, area);
    return ask(() -> choice.resolve(policy.policy().preferredNodes(choice)), lane.first())
        .orElse(List.of());
  }

  private <T> Optional<T> ask(Supplier<T> question, Applicant about) {
    try {
      return Optional.of(question.get());
    } catch (Throwable e) { // Whatever a policy throws is no fault of the controller's.
      if (machine.now() >= nextWarning) {
        nextWarning = machine.now() + WARNING_INTERVAL;
        LOG.warn(
            "Policy {} failed on job {}, and its answer is ignored", policy.name(), about.id(), e);
      }
      return Optional.empty();
    }
  }

  private record Offer(NodeSpec node, int freeCpus, OptionalLong freeMemoryMb, int tasks)
      implements NodeChoice.Candidate {}

  private final class Choice implements NodeChoice {
    private final Lane lane;
    private final Area area;
    private final Map<String, Candidate> offers = new LinkedHashMap<>();

    Choice(Lane lane, Area area) {
      this.lane = lane;
      this.area = area;
    }

    @Override
    public QueuedJob job() {
      return new QueuedJobView(queue, lane, lane.first(), origin);
    }

    @Override
    public List<Candidate> candidates() {
      return List.copyOf(offers().values());
    }

    List<Node> resolve(List<String> names) {
      Set<Node> nodes = new LinkedHashSet<>();
      for (String name : names) {
        checkArgument(offers().containsKey(name), "it prefers %s, which is not a candidate", name);
        checkArgument(nodes.add(queue.nodes.get(name)), "it prefers %s twice", name);
      }
      return List.copyOf(nodes);
    }

    private Map<String, Candidate> offers() {
      if (offers.isEmpty()) {
        area.nodes().stream()
            .mapToObj(queue.nodes::get)
            .map(this::offer)
            .filter(offer -> offer.tasks > 0)
            .limit(MAX_CANDIDATES)
            .forEach(offer -> offers.put(offer.node.name(), offer));
      }
      return offers;
    }

    private Offer offer(Node node) {
      Room room = area.rooms().apply(node);
      return new Offer(
          node.spec(), room.cpus(), room.memoryMb(), lane.shape.demand().capacity(node, room));
    }
  }
}
