package dev.muster.core.controller.queue;

import com.google.common.collect.SortedMultiset;
import com.google.common.collect.TreeMultiset;
import com.google.common.math.LongMath;
import dev.muster.api.Constraint;
import dev.muster.api.JobSpec;
import dev.muster.api.Resource;
import dev.muster.core.controller.placement.Demand;
import dev.muster.core.controller.placement.Placement;
import dev.muster.core.shared.protocol.Need;
import java.util.BitSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * What jobs need of the nodes, where they all need the same. It remembers what was found for it.
 */
final class Shape {
  /** Among fewer nodes, a search that fails is too quick to be worth remembering. */
  private static final int MANY_NODES = 32;

  /** Only so many shapes keep their prospects, which take a bit for every node. */
  private static final int PROSPECTS_KEPT = 1024;

  /** Everything that placement reads of a spec. */
  record Key(
      Pool.Key pool,
      Need need,
      int minNodes,
      int maxNodes,
      int tasks,
      int tasksPerNode,
      int cpusPerTask,
      long memoryPerNodeMb,
      long memoryPerCpuMb,
      boolean overcommit,
      boolean exclusive,
      Constraint constraint,
      String requiredNodes,
      String excludedNodes,
      List<Resource> resourcesPerNode,
      List<Resource> resourcesPerTask,
      List<Resource> resources,
      List<Resource> licenses,
      Optional<String> restrictedUser) {

    static Key of(JobSpec spec, Pool.Key pool, boolean mayChangeFeatures) {
      return new Key(
          pool,
          Need.of(spec),
          spec.minNodes().orElse(-1),
          spec.maxNodes().orElse(-1),
          spec.tasks().orElse(-1),
          spec.tasksPerNode().orElse(-1),
          spec.cpusPerTask().orElse(-1),
          spec.memoryPerNodeMb().orElse(-1),
          spec.memoryPerCpuMb().orElse(-1),
          spec.overcommit(),
          spec.exclusive(),
          spec.constraint(),
          spec.requiredNodes().toString(),
          spec.excludedNodes().toString(),
          spec.resourcesPerNode(),
          spec.resourcesPerTask(),
          spec.resources(),
          spec.licenses(),
          mayChangeFeatures ? Optional.empty() : spec.user());
    }
  }

  final Key key;
  final Pool pool;

  /** The time limits of its lanes in the queue. */
  final SortedMultiset<Long> timeLimits = TreeMultiset.create();

  /** Its part of its pool's order. */
  final NavigableMap<Rank, Lane> order = new TreeMap<>();

  /** Whether the log has said that no node can run its program. */
  boolean warned;

  private final JobQueue queue;
  private final JobSpec spec;
  private @Nullable Demand demand;
  private List<Resource> resources = List.of();
  private double size;
  private long demandVersion;
  private Optional<String> misfit = Optional.empty();
  private long misfitVersion = -1;
  private BitSet nodes = new BitSet(0);
  private long nodesVersion = -1;
  private boolean fitsInService;
  private long fitsVersion = -1;
  private long failedPass;
  private long failedLimit;
  private @Nullable Prospects prospects;

  Shape(JobQueue queue, Key key, Pool pool, JobSpec spec) {
    this.queue = queue;
    this.key = key;
    this.pool = pool;
    this.spec = spec;
  }

  Demand demand() {
    if (demand == null || demandVersion != queue.layoutVersion()) {
      demandVersion = queue.layoutVersion();
      demand = queue.placer.demand(spec, pool.rules(), pool.nodes());
      resources = demand.resources();
      size = queue.capacity.partTakenBy(demand);
    }
    return demand;
  }

  /** The counted resources that a job takes at the least. */
  List<Resource> resources() {
    demand();
    return resources;
  }

  double size() {
    demand();
    return size;
  }

  /** The shape must have a lane in the queue. */
  long shortestLimit() {
    return timeLimits.elementSet().first();
  }

  List<Resource> licenses() {
    return spec.licenses();
  }

  /** Those of its pool's nodes that can run its program. The caller must not change the set. */
  BitSet nodes() {
    if (nodesVersion != queue.version()) {
      nodesVersion = queue.version();
      nodes = pool.nodes();
      BitSet lacking = queue.nodes.lacking(key.need());
      if (nodes.intersects(lacking)) {
        nodes = (BitSet) nodes.clone();
        nodes.andNot(lacking);
      }
    }
    return nodes;
  }

  /** Returns a new set of its nodes that are in service. */
  BitSet inService() {
    return among(queue.nodes.inService());
  }

  private BitSet among(BitSet candidates) {
    BitSet both = (BitSet) candidates.clone();
    both.and(nodes());
    return both;
  }

  /** Why it could not start even if every node were in service, idle and had its program. */
  Optional<String> misfit() {
    if (misfitVersion != queue.version() || misfit.isPresent()) {
      misfitVersion = queue.version();
      misfit = queue.placer.whyItNeverFits(demand(), pool.nodes());
    }
    return misfit;
  }

  boolean fitsNodesInService() {
    if (fitsVersion != queue.version()) {
      fitsVersion = queue.version();
      fitsInService = queue.placer.fitsWhenIdle(demand(), inService());
    }
    return fitsInService;
  }

  /** A new set of the nodes that may have room now; empty if there are too few. */
  BitSet candidates() {
    updateProspects();
    return isKnownNotToFit() ? new BitSet(0) : mayHaveRoom();
  }

  /** As {@link #candidates()}, but it may overwrite and return this set in place of a new one. */
  BitSet candidates(BitSet spare) {
    if (prospects != null) {
      return candidates();
    }
    spare.clear();
    spare.or(queue.nodes.withFreeCpus());
    spare.and(nodes());
    return spare;
  }

  /** Returns a new set of the nodes that may have room now, however few they are. */
  BitSet mayHaveRoom() {
    updateProspects();
    return prospects == null ? among(queue.nodes.withFreeCpus()) : prospects.nodes();
  }

  private void updateProspects() {
    if (prospects != null && !prospects.update(queue.version(), nodes())) {
      forgetProspects();
    }
  }

  boolean isKnownNotToFit() {
    return prospects != null && prospects.areTooFew();
  }

  void started(Placement placement) {
    if (prospects != null) {
      placement.nodes().forEach(prospects::dropIfFull);
    }
  }

  /** Notes that the job did not fit on these nodes. */
  void triedInVain(BitSet tried, int count) {
    boolean worthKeeping = prospects == null && count >= MANY_NODES && !demand().mayChangeNodes();
    Set<Shape> keeping = queue.shapesWithProspects;
    if (worthKeeping && keeping.size() < PROSPECTS_KEPT && keeping.add(this)) {
      prospects =
          new Prospects(queue.nodes, demand(), among(queue.nodes.withFreeCpus()), queue.version());
    }
    if (prospects != null) {
      queue.nodesOf(tried).forEach(prospects::dropIfFull);
    }
  }

  void forgetProspects() {
    prospects = null;
    queue.shapesWithProspects.remove(this);
  }

  Window windowFrom(long start, long timeLimit) {
    Reserved inside = pool.reserved();
    long end = LongMath.saturatedAdd(start, timeLimit);
    return new Window(start, inside == null ? end : Math.min(end, inside.to), inside);
  }

  /** What does not fit for a time does not fit for longer, and a pass only takes room away. */
  void failed(long pass, long timeLimit) {
    failedLimit = failedPass == pass ? Math.min(failedLimit, timeLimit) : timeLimit;
    failedPass = pass;
  }

  boolean hasFailed(long pass, long timeLimit) {
    return failedPass == pass && timeLimit >= failedLimit;
  }
}
