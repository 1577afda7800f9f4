package dev.muster.core.controller.queue;

import com.google.common.math.LongMath;
import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.node.Share;
import dev.muster.core.controller.placement.Placement;
import dev.muster.core.shared.loop.ReadAhead;
import dev.muster.core.shared.protocol.Holding;
import dev.muster.core.shared.protocol.Order;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Stages the next jobs of one lane on the nodes that run its jobs, for as long as those are short,
 * the lane is deep, and a pass would give it every place that they free.
 */
final class Feed {
  /** A lane with fewer jobs than this, beyond those kept for other nodes, is not worth it. */
  private static final int DEEP = 32;

  private static final long SHORT_RUN = Duration.ofMillis(250).toNanos();
  private static final int SHORT_RUNS_NEEDED = 16;

  /** A job that weighs more is not staged, which bounds what a node keeps and a turn sends. */
  private static final int MAX_WEIGHT = 64 << 10;

  final Lane lane;

  /** How many of its last jobs in a row were short. */
  int shortRuns;

  /** How many jobs run in its lines. */
  int running;

  private final JobQueue queue;
  private final Map<Node, Line> lines = new LinkedHashMap<>();
  private final Set<Line> changed = new LinkedHashSet<>();
  private final ReadAhead<Applicant> readAhead = new ReadAhead<>(Applicant::readAhead);
  private long layoutVersion;

  private Feed(JobQueue queue, Lane lane) {
    this.queue = queue;
    this.lane = lane;
  }

  /** A pass has started one of a lane's jobs. */
  static void started(JobQueue queue, Lane lane, Placement placement, Booking booking) {
    boolean plain =
        placement.nodes().size() == 1
            && placement.features().isEmpty()
            && placement.footprint().holding(0).equals(Holding.NONE);
    if (plain && lane.size() >= DEEP) {
      lane.feed = lane.feed != null ? lane.feed : new Feed(queue, lane);
      booking.watch(
          lane.feed, lane.feed.join(placement, booking.holder.outline().attempt()), queue.now());
    }
  }

  private @Nullable Line join(Placement placement, long attempt) {
    if (shortRuns < SHORT_RUNS_NEEDED || !mayStage()) {
      return null;
    }
    if (queue.feeds.add(this)) {
      layoutVersion = queue.layoutVersion();
    }
    Line line =
        lines.computeIfAbsent(
            placement.nodes().get(0), node -> new Line(this, queue.orders.newId(), placement));
    if (!line.suits(placement)) {
      return null;
    }
    line.newcomers.add(attempt);
    line.count(1);
    return line;
  }

  /** The attempt of one of its jobs is over. */
  void ended(Booking booking) {
    Share share = booking.holder.shares().get(0);
    boolean isShort = share.couldHandOver() && queue.now() - booking.since <= SHORT_RUN;
    shortRuns = isShort ? Math.min(shortRuns + 1, SHORT_RUNS_NEEDED) : 0;
    if (booking.line != null) {
      booking.line.ended(share.attempt(), queue.now());
    }
  }

  boolean hasStore() {
    return queue.machine.holdsOutput();
  }

  void changed(Line line) {
    if (lines.get(line.node()) == line) {
      changed.add(line);
    }
  }

  /** Follows a pass, and stages more jobs or recalls them. Returns whether it has any line left. */
  boolean review(Budget budget) {
    if (layoutVersion != queue.layoutVersion() || lane.size() <= running || !mayStage()) {
      stop();
    }
    while (!changed.isEmpty()) {
      Line line = changed.iterator().next();
      if (line.running == 0 || !lane.shape.nodes().get(line.node().index())) {
        line.recall();
        lines.remove(line.node());
      } else if (!fill(line, budget)) {
        queue.wantPass();
        break;
      }
      changed.remove(line);
    }
    return !lines.isEmpty();
  }

  /** Recalls all that it has staged, and waits for another run of short jobs. */
  void stop() {
    lines.values().forEach(Line::recall);
    lines.clear();
    changed.clear();
    shortRuns = 0;
  }

  /** Returns false if it has to go on in another turn. */
  private boolean fill(Line line, Budget budget) {
    Window window =
        lane.shape.windowFrom(
            queue.now(), LongMath.saturatedAdd(lane.key.timeLimit(), Order.Stage.LIFETIME));
    if (!line.node().takesStagedJobs()
        || new Calendar(queue).reservationInTheWay(line.node(), window) != null) {
      return true;
    }
    // Enough jobs stay in the lane for every node that comes free before the others are back.
    while (shortRuns == SHORT_RUNS_NEEDED
        && line.staged.size() < line.depth()
        && lane.size() >= 2L * running + DEEP
        && isFirst()
        && !budget.isSpent()) {
      readAhead.next(lane.jobs);
      Applicant job = lane.first();
      if (job.lanes.size() > 1 || job.weightOfSpec() > MAX_WEIGHT || !job.canBeStaged()) {
        break;
      }
      budget.spend(Budget.START / 2);
      line.staged.add(queue.stage(lane, line));
    }
    if (!line.staged.isEmpty()) {
      line.newcomers.forEach(
          attempt -> queue.orders.sendOnce(line.node(), new Order.Join(attempt, line.id())));
      line.newcomers.clear();
    }
    return !budget.isSpent();
  }

  /** Whether a pass would start the lane's next job in any place that one of its jobs frees. */
  private boolean mayStage() {
    return queue.config().stagesJobs()
        && isFirst()
        && lane.pool.key.reservation().isEmpty()
        && lane.shape.licenses().isEmpty()
        && !queue.ranking.choosesNodes()
        && queue.rules.obstacle(lane).isEmpty();
  }

  private boolean isFirst() {
    if (lane.rank == null) {
      return false;
    }
    for (Pool pool : queue.activePools) {
      Lane head = pool.order.firstEntry().getValue();
      if (head != lane && head.comesBefore(lane) && pool.nodes().intersects(lane.pool.nodes())) {
        return false;
      }
    }
    return true;
  }
}
