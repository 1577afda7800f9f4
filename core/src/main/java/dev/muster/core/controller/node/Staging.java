package dev.muster.core.controller.node;

import static java.util.Objects.requireNonNull;

import dev.muster.api.JobId;
import dev.muster.core.shared.journal.Durable;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.ReadAhead;
import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.protocol.Codecs;
import dev.muster.core.shared.protocol.Footprint;
import dev.muster.core.shared.protocol.Moments;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.tree.NodeSet;
import dev.muster.core.shared.wire.Codec;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A pending job's launch, which a node keeps until an attempt like it finishes there. It holds
 * nothing of the node, and then takes over that attempt's share.
 *
 * <p>Like a share it can outlive its job: after a node has failed, it may yet turn out to have
 * started there.
 */
public final class Staging implements Durable {
  /** By then even a silent node has dropped it, if its order took under a second to get there. */
  public static final Duration LAST_START = Duration.ofNanos(Order.Stage.LIFETIME).plusSeconds(1);

  /** The job that is staged. It hears exactly one of the three outcomes. */
  public interface Holder {
    /** It started at this moment, and the share that it follows is free. */
    void started(long moment);

    /** The node has given it back, so it never starts there. */
    void returned();

    /** The node has failed, and cannot say whether it has started. */
    void lost(String fault);

    /** It is wanted back. */
    void recall();

    /** See {@link ReadAhead}. */
    long readAhead();
  }

  /**
   * What never changes.
   *
   * @param stepKey that of the batch step
   */
  public record Plan(JobId job, long stepKey, String partition, Footprint footprint, long since) {}

  record Stored(Plan plan, boolean awaited, @Nullable String cancelled) {}

  /** The fault for which it is lost at this moment, unless its node has given it back by then. */
  record LastCall(String fault, long until, Timer timer) {}

  private final long attempt;
  private final Node node;
  private final Plan plan;
  private @Nullable Holder holder;
  private @Nullable String cancelled;
  private Orders.@Nullable Dispatch recall;
  private @Nullable LastCall lastCall;

  /** Whether its job waits for the outcome. A stored one has no holder until its job is read. */
  private boolean awaited = true;

  private Staging(long attempt, Node node, Plan plan) {
    this.attempt = attempt;
    this.node = node;
    this.plan = plan;
    node.addStaged(this);
  }

  /** Stores a staging, and sends its order. */
  public static Staging send(
      Orders orders, Node node, Plan plan, Order.Stage order, Holder holder) {
    Staging staging = new Staging(order.attempt(), node, plan);
    staging.holder = holder;
    node.journal.touch(staging);
    orders.sendOnce(node, order);
    return staging;
  }

  static void restore(Node node, Recovered all) {
    all.forEach(
        Fact.Kind.STAGING,
        node.arrival,
        node.lifecycle.stagingLayout,
        (fact, stored) -> {
          Staging staging = new Staging(fact.item(), node, stored.plan);
          staging.awaited = stored.awaited;
          staging.cancelled = stored.cancelled;
        });
  }

  static Codec<Stored> layout(Machine machine) {
    Codec<Plan> plan =
        Codec.fields(
            f ->
                new Plan(
                    f.field(Codecs.JOB_ID, Plan::job),
                    f.int64(Plan::stepKey),
                    f.text(Plan::partition),
                    f.field(Footprint.CODEC, Plan::footprint),
                    Moments.past(f, machine, Plan::since)));
    return Codec.fields(
        f ->
            new Stored(
                f.field(plan, Stored::plan),
                f.flag(Stored::awaited),
                f.nullable(Codec.TEXT, Stored::cancelled)));
  }

  /** Gives a stored staging its job back. With null, that is lost. */
  public void reclaim(@Nullable Holder job) {
    holder = job;
    awaited = job != null;
  }

  public long attempt() {
    return attempt;
  }

  public Node node() {
    return node;
  }

  public Plan plan() {
    return plan;
  }

  /** See {@link ReadAhead}. */
  public long readAhead() {
    boolean held = holder != null && node.staged.containsKey(attempt);
    return plan.since + (held ? requireNonNull(holder).readAhead() : 0);
  }

  public boolean isAwaited() {
    return awaited;
  }

  /** Why its job was cancelled while it was staged, or null. */
  public @Nullable String cancelled() {
    return cancelled;
  }

  public void cancelled(String reason) {
    cancelled = reason;
    node.journal.touch(this);
  }

  /** Has its job ask for it back. */
  public void recall() {
    if (holder != null) {
      holder.recall();
    }
  }

  /** Asks the node for it, until the outcome is known. */
  public void sendRecall(Orders orders) {
    recall = orders.send(NodeSet.of(new int[] {node.index}), new Order.Recall(attempt));
  }

  Orders.@Nullable Dispatch recallOrder() {
    return recall;
  }

  /** The node has started it, after it had kept it for so many nanoseconds. */
  void started(long waited) {
    if (lastCall != null) {
      lose(lastCall.fault, false); // No job runs on a node that was set down.
    }
    Holder job = remove();
    if (job != null) {
      // The order's own way counts as part of the run, as that of any launch does.
      job.started(Math.min(node.machine().now(), plan.since + waited));
      return;
    }
    Footprint has = plan.footprint;
    var leftover =
        new Share.Stored(
            plan.job,
            0,
            has.cpus()[0],
            has.memoryMb()[0],
            has.holding(0),
            Set.of(),
            false,
            false,
            ending());
    node.lifecycle.table.takeOver(new Share(attempt, node, leftover));
  }

  void returned() {
    Holder job = remove();
    if (job != null) {
      job.returned();
    }
  }

  /** Its node is set down by hand, and may well be able to say that it has not started. */
  void loseUnlessReturned(String fault) {
    if (holder != null && lastCall == null) {
      long until = node.machine().now() + LAST_START.toNanos();
      lastCall =
          new LastCall(fault, until, node.machine().loop().at(until, () -> lose(fault, false)));
      recall();
    }
  }

  @Nullable LastCall lastCall() {
    return lastCall;
  }

  /** Lets its job move on. It is forgotten too if nothing of it can be left on the node. */
  void lose(String fault, boolean forget) {
    Holder job = forget ? remove() : vacate();
    if (job != null) {
      job.lost(fault);
    }
  }

  /** What the node is told once the job has moved on. */
  Order.Terminate ending() {
    return new Order.Terminate(attempt, Optional.empty());
  }

  @Override
  public void save(Journal journal) {
    Fact fact = Fact.Kind.STAGING.of(node.arrival, attempt);
    if (node.staged.containsKey(attempt)) {
      journal.put(fact, node.lifecycle.stagingLayout, new Stored(plan, awaited, cancelled));
    } else {
      journal.remove(fact);
    }
  }

  private @Nullable Holder remove() {
    node.staged.remove(attempt);
    return vacate();
  }

  private @Nullable Holder vacate() {
    Holder job = holder;
    holder = null;
    awaited = false;
    if (recall != null) {
      recall.cancel();
      recall = null;
    }
    if (lastCall != null) {
      lastCall.timer.cancel();
      lastCall = null;
    }
    node.journal.touch(this);
    return job;
  }
}
