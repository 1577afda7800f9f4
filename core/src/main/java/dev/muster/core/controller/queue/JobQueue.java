package dev.muster.core.controller.queue;

import dev.muster.api.JobSpec;
import dev.muster.api.Partition;
import dev.muster.api.SchedulingConfig;
import dev.muster.core.controller.count.MemoryBudget;
import dev.muster.core.controller.history.EventLog;
import dev.muster.core.controller.node.Fleet;
import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.node.NodeTable;
import dev.muster.core.controller.node.Orders;
import dev.muster.core.controller.node.Staging;
import dev.muster.core.controller.placement.Placement;
import dev.muster.core.controller.placement.Placer;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.ReadAhead;
import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.protocol.SpecCodec;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Holds the jobs that could start, and runs a {@link Pass} whenever something changes. */
public final class JobQueue {
  private static final List<String> NO_PARTITION = List.of("");
  private static final int SHAPES_KEPT = 4096;

  final Machine machine;
  final NodeTable nodes;
  final Placer placer;
  final Orders orders;
  final EventLog events;
  final Quotas quotas;
  final Accounting accounting;
  final Timeline timeline;
  final Reservations reservations;
  final Licenses licenses = new Licenses(this);
  final Rules rules = new Rules(this);
  final Ranking ranking;
  final MemoryBudget memory;
  final Capacity capacity;
  final Set<Shape> shapesWithProspects = new HashSet<>();
  final ReadAhead<Applicant> readAhead = new ReadAhead<>(Applicant::readAhead);

  /** The nodes of a pass's present search. Each search fills it anew. */
  final BitSet searched = new BitSet(0);

  /** The pools that have jobs. */
  final Set<Pool> activePools = new LinkedHashSet<>();

  /** The feeds that have lines. */
  final Set<Feed> feeds = new LinkedHashSet<>();

  private final Map<Pool.Key, Pool> pools = new HashMap<>();
  private final Map<Lane.Key, Lane> lanes = new HashMap<>();
  private final Map<Shape.Key, Shape> shapes = new LinkedHashMap<>(16, 0.75f, true);
  private final Map<String, Partition> partitions = new HashMap<>();

  /** Each submission asks for its shape twice, and is often like the one before. */
  private @Nullable Shape lastShape;

  private long rulesVersion;

  private @Nullable Pass paused;
  private long passes;
  private Timer alarm = Timer.NONE;
  private long alarmAt = Long.MAX_VALUE;
  private boolean passWanted;
  private boolean turnScheduled;
  private boolean passing;

  public JobQueue(
      Machine machine,
      Fleet fleet,
      EventLog events,
      Journal journal,
      Policies policies,
      MemoryBudget memory) {
    this.memory = memory;
    this.machine = machine;
    this.nodes = fleet.table();
    this.orders = fleet.orders();
    this.events = events;
    this.capacity = new Capacity(nodes);
    this.placer = new Placer(nodes, fleet.lifecycle().power().hasPlugin(), machine::config);
    this.quotas = new Quotas(this, journal);
    this.accounting = new Accounting(this, journal);
    this.timeline = new Timeline(this);
    this.reservations = new Reservations(this, journal);
    this.ranking = new Ranking(this, policies);
    readConfig();
    nodes.listen(this::wantPass);
    fleet.views().showMaintenance(reservations::isInMaintenance);
  }

  public Quotas quotas() {
    return quotas;
  }

  public Accounting accounting() {
    return accounting;
  }

  public Timeline timeline() {
    return timeline;
  }

  /** How many of each licence jobs hold, if any. */
  public Map<String, Long> licensesHeld() {
    return timeline.licensesHeld();
  }

  public Reservations reservations() {
    return reservations;
  }

  public Rules rules() {
    return rules;
  }

  public void restore(Recovered stored) {
    quotas.restore(stored);
    accounting.restore(stored);
    reservations.restore(stored);
  }

  /** The running jobs are back, so the lanes that were there before them are ranked anew. */
  public void restored() {
    accounting.reconfigured();
    ranking.reconfigured();
  }

  public void add(Applicant job) {
    if (!job.isQueued()) {
      join(job, lanesOf(job));
    }
  }

  /** Queues a job beside a like one that is still there. */
  public void add(Applicant job, Place place) {
    join(job, place.lanes);
  }

  private void join(Applicant job, List<Lane> joined) {
    job.lanes = joined;
    for (Lane lane : joined) {
      lane.hadArray |= job.count() > 1;
      if (lane.jobs.add(job)) {
        firstChanged(lane);
      }
    }
  }

  public void remove(Applicant job) {
    if (!job.isQueued()) {
      return;
    }
    for (Lane lane : job.lanes) {
      if (lane.jobs.remove(job)) {
        firstChanged(lane);
      }
    }
    job.lanes = List.of();
  }

  public void reconfigured() {
    readConfig();
    accounting.reconfigured();
    rulesChanged();
    ranking.reconfigured();
  }

  static List<String> partitionsOf(JobSpec spec) {
    return spec.partitions().isEmpty() ? NO_PARTITION : spec.partitions();
  }

  void start(Lane lane, Placement placement, boolean inTurn) {
    Applicant job = serve(lane, placement, inTurn);
    Booking booking = job.start(placement, lane.pool.key.partition());
    lane.shape.started(placement);
    if (job.isQueued()) {
      ranking.place(lane);
    }
    Feed.started(this, lane, placement, booking);
  }

  Staging stage(Lane lane, Line line) {
    Applicant job = serve(lane, line.placement(), true);
    Staging staged = job.stage(line);
    if (job.isQueued()) {
      ranking.place(lane);
    }
    return staged;
  }

  /** Recalls every staged job now, and not after the next pass. */
  public void recallStaged() {
    feeds.forEach(Feed::stop);
    feeds.clear();
  }

  /** Notes that a lane's first job has its turn, and returns it. */
  private Applicant serve(Lane lane, Placement placement, boolean inTurn) {
    Applicant job = lane.first();
    lane.lastServed = machine.now();
    if (inTurn) {
      for (Pool pool : activePools) {
        if (pool == lane.pool || takesFrom(pool, lane, placement)) {
          pool.latestInTurn = Math.max(pool.latestInTurn, job.id().value());
        }
      }
    }
    return job;
  }

  Shape shapeOf(JobSpec spec, String partition) {
    boolean mayChange = spec.user().isEmpty() || nodes.rules().mayChange(spec.user().get());
    Shape.Key key = Shape.Key.of(spec, Pool.Key.of(spec, partition), mayChange);
    Shape shape = lastShape != null && lastShape.key.equals(key) ? lastShape : shapes.get(key);
    if (shape == null) {
      Pool pool = pools.computeIfAbsent(key.pool(), named -> new Pool(this, named));
      shape = pool.shapes.get(key);
      shape = shape != null ? shape : new Shape(this, key, pool, SpecCodec.outline(spec));
      shapes.put(key, shape);
      if (shapes.size() > SHAPES_KEPT) {
        shapes.remove(shapes.keySet().iterator().next());
      }
    }
    lastShape = shape;
    return shape;
  }

  @Nullable Partition partition(String name) {
    return name.isEmpty() ? Pool.WHOLE_CLUSTER : partitions.get(name);
  }

  /** Changes with the rules, and with which nodes there are. */
  long layoutVersion() {
    return rulesVersion + nodes.specVersion();
  }

  /** Changes with the layout, and with which nodes are in service. */
  long version() {
    return layoutVersion() + nodes.serviceVersion();
  }

  long now() {
    return machine.now();
  }

  SchedulingConfig config() {
    return machine.config().scheduling();
  }

  Stream<Node> nodesOf(BitSet indexes) {
    return indexes.stream().mapToObj(nodes::get);
  }

  long passes() {
    return passes;
  }

  boolean isPassing() {
    return passing;
  }

  void rulesChanged() {
    rulesVersion++;
    // Lanes keep their pools; the others may be of partitions and reservations that are gone.
    shapes.clear();
    lastShape = null;
    pools.values().retainAll(activePools);
    activePools.forEach(pool -> pool.tier = pool.rules().tier());
    wantPass();
  }

  /** Returns an empty lane for a job. The lane is not part of the queue. */
  Lane newLane(Applicant job, String partition) {
    return new Lane(laneKey(job, partition));
  }

  private Lane.Key laneKey(Applicant job, String partition) {
    return Lane.Key.of(shapeOf(job.spec(), partition), job, ranking.labels(job.spec()));
  }

  /** Whether a job that starts takes something that another pool's jobs may be waiting for. */
  private static boolean takesFrom(Pool other, Lane lane, Placement placement) {
    return !lane.shape.licenses().isEmpty()
        || placement.nodes().stream().anyMatch(node -> other.nodes().get(node.index()));
  }

  private List<Lane> lanesOf(Applicant job) {
    UsualLanes usual = job.usualLanes();
    List<Lane> found = usual == null ? List.of() : usual.of(job);
    if (found.isEmpty()) {
      List<String> names = partitionsOf(job.spec());
      found =
          names.size() == 1
              ? laneOf(job, names.get(0)).alone
              : names.stream().map(name -> laneOf(job, name)).toList();
      if (usual != null) {
        usual.set(found);
      }
    }
    return found;
  }

  private Lane laneOf(Applicant job, String partition) {
    return lanes.computeIfAbsent(laneKey(job, partition), Lane::new);
  }

  private void firstChanged(Lane lane) {
    boolean isNew = lane.rank == null;
    ranking.place(lane);
    Shape shape = lane.shape;
    if (isNew) {
      shape.timeLimits.add(lane.key.timeLimit());
      lane.pool.shapes.put(shape.key, shape);
    } else if (lane.jobs.isEmpty()) {
      lanes.remove(lane.key);
      shape.timeLimits.remove(lane.key.timeLimit());
      if (shape.timeLimits.isEmpty()) {
        lane.pool.shapes.remove(shape.key);
        shape.forgetProspects();
      }
    }
    if (lane.pool.order.isEmpty()) {
      activePools.remove(lane.pool);
    } else {
      activePools.add(lane.pool);
    }
    // A pass finds the next job of a lane that it has served by itself.
    if (!passing || isNew) {
      wantPass();
    }
  }

  private void readConfig() {
    partitions.clear();
    config().partitions().forEach(partition -> partitions.put(partition.name(), partition));
    licenses.configure(config());
    rules.configure(config());
  }

  /** Has the queue looked at again, since something may now let a job start. */
  public void wantPass() {
    passWanted = true;
    if (!turnScheduled) {
      turnScheduled = true;
      machine.loop().defer(this::takeTurn);
    }
  }

  /** Only the earliest moment is kept, since the pass that it brings asks for the others again. */
  void wantPassAt(long moment) {
    if (moment < alarmAt) {
      alarm.cancel();
      alarmAt = moment;
      alarm = machine.loop().at(moment, this::onAlarm);
    }
  }

  private void onAlarm() {
    alarmAt = Long.MAX_VALUE;
    wantPass();
  }

  private void takeTurn() {
    Pass pass = paused;
    paused = null;
    boolean done = true;
    passing = true;
    try {
      if (pass == null || !pass.isCurrent() || (passWanted && !pass.isWorthFinishing())) {
        passWanted = false;
        pass = activePools.isEmpty() ? null : begin();
      }
      Budget budget = new Budget(Budget.PER_TURN);
      done = pass == null || pass.run(budget);
      if (!feeds.isEmpty()) {
        feeds.removeIf(feed -> !feed.review(budget));
      }
    } finally {
      passing = false;
      paused = done ? null : pass;
      turnScheduled = !done || passWanted;
      if (turnScheduled) {
        machine.loop().post(() -> machine.loop().defer(this::takeTurn));
      }
    }
  }

  private Pass begin() {
    if (nodes.freeCpus() > 0
        || !feeds.isEmpty()
        || Preemption.lowestTier(this) != Integer.MAX_VALUE) {
      ranking.refresh();
    }
    return new Pass(this, ++passes);
  }
}
