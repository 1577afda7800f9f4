package dev.muster.core.controller.step;

import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;

import dev.muster.api.SchedulerException;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.api.Wait;
import dev.muster.core.controller.count.Weights;
import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.node.NodeWaits;
import dev.muster.core.controller.node.Orders;
import dev.muster.core.controller.node.Share;
import dev.muster.core.shared.journal.Durable;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.loop.Deadline;
import dev.muster.core.shared.loop.Loop;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.protocol.Moments;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.protocol.StepRef;
import dev.muster.core.shared.tree.Gather;
import dev.muster.core.shared.tree.Tally;
import dev.muster.core.shared.view.WaitView;
import dev.muster.core.shared.wire.WireReader;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongUnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * One step, from its request to its end.
 *
 * <p>The first cause of an early end fixes the verdict. Whatever the cause, the step ends when
 * every node has reported or is gone.
 */
public final class StepMachine implements Durable {
  private static final int MAX_UNCONFIRMED_ORDERS = 1024;

  private final StepHost host;
  private final Steps steps;
  final StepId id;
  final StepRef ref;
  final StepRecord record;
  final StepSpec spec;
  final long weight;
  private final List<Orders.Dispatch> orders = new ArrayList<>(2);
  @Nullable Grant grant;
  @Nullable Gather results;
  @Nullable StepState verdict;
  long since;
  int signalsSent;

  /** Why each signal was last sent, by its name. */
  final Map<String, String> signalCauses = new LinkedHashMap<>(0);

  private Timer timer = Timer.NONE;

  StepMachine(StepHost host, Steps steps, StepRecord record, StepSpec spec) {
    this.host = host;
    this.steps = steps;
    this.spec = spec;
    this.weight = weigh(spec);
    this.id = record.id;
    this.ref = record.ref;
    this.record = record;
    this.since = host.machine().now();
    host.stepCounts().add(record.state, 1);
  }

  /** A live step holds its spec, and the encodings of it that are stored and sent. */
  static long weigh(StepSpec spec) {
    return Weights.STEP + 2 * Weights.of(spec);
  }

  @Override
  public void save(Journal journal) {
    if (steps.remembers(record)) {
      StepFacts.save(this, host);
    }
  }

  void waitForCpus() {
    record.reason = "other steps hold the CPUs or memory that it needs";
    host.entered(id, StepState.PENDING, record.reason);
    StepFacts.saveLaunch(this, host.journal());
    changed();
    setDeadline(LongUnaryOperator.identity());
  }

  void launch(Grant granted) {
    timer.cancel();
    grant = granted;
    record.started(granted, host.stamp());
    enter(StepState.RUNNING, "launched on " + granted.footprint().hosts());
    StepFacts.saveLaunch(this, host.journal());
    gatherResults(granted);
    sendLaunch(granted);
    setDeadline(LongUnaryOperator.identity());
    record.announceStart();
  }

  /** Sets a stored step going. Its orders go out again, since a repeat does no harm. */
  void carryOn(List<Order.SendSignal> signals, @Nullable WireReader progress) {
    if (grant != null) {
      gatherResults(grant).read(requireNonNull(progress));
      if (verdict == null) {
        sendLaunch(grant);
      } else if (!steps.isEnding()) {
        send(new Order.Kill(ref));
      }
      signals.forEach(this::send);
    }
    if (verdict == null) {
      setDeadline(deadline -> Moments.withGrace(deadline, host.machine()));
    }
  }

  List<Order.SendSignal> undeliveredSignals() {
    return orders.stream()
        .filter(dispatch -> !dispatch.isSettled() && dispatch.order() instanceof Order.SendSignal)
        .map(dispatch -> (Order.SendSignal) dispatch.order())
        .toList();
  }

  /** Ends the step, while its job goes on. */
  public void kill(StepState state, String reason) {
    if (condemn(state, reason) && grant != null) {
      send(new Order.Kill(ref));
    }
  }

  /** Fixes the verdict, unless it is fixed. Returns whether tasks are left for somebody to kill. */
  boolean condemn(StepState state, String reason) {
    if (verdict != null || record.state.isEnded()) {
      return false;
    }
    verdict = grant == null ? StepState.CANCELLED : state;
    record.reason = verdict == StepState.COMPLETED ? null : reason;
    timer.cancel();
    if (grant == null) {
      end();
      return false;
    }
    enter(StepState.COMPLETING, reason);
    // A node that has not had the launch must not start now.
    orders.stream()
        .filter(sent -> sent.order() instanceof Order.Launch)
        .forEach(Orders.Dispatch::cancel);
    return true;
  }

  public void signal(Delivery delivery) {
    if (grant == null) {
      throw new SchedulerException(
          SchedulerException.Code.WRONG_STATE, "step " + id + " has not started");
    }
    if (!takesSignals()) {
      throw new SchedulerException(
          SchedulerException.Code.LIMIT,
          "step " + id + " has " + MAX_UNCONFIRMED_ORDERS + " undelivered signals");
    }
    signalCauses.put(delivery.signal().toString(), delivery.cause());
    send(
        new Order.SendSignal(
            ref, signalsSent++, delivery.signal(), delivery.tasksOnly(), delivery.announcement()));
    changed();
  }

  boolean takesSignals() {
    orders.removeIf(Orders.Dispatch::isSettled);
    return grant != null && orders.size() < MAX_UNCONFIRMED_ORDERS;
  }

  /** A node says what went wrong, before its result arrives. */
  void trouble(Notice.Trouble trouble, String message) {
    changed();
    switch (trouble) {
      case REMARK -> record.reason = record.reason == null ? message : record.reason;
      case STEP_FAILED -> kill(StepState.FAILED, message);
      case OUT_OF_MEMORY -> kill(StepState.OUT_OF_MEMORY, message);
      case STEP_TIMEOUT -> timedOut();
      case NODE_FAULT, JOB_TIMEOUT -> {} // These end the job, and the step with it.
    }
  }

  /** Stops waiting for a node that has failed, or has finished with the whole job. */
  void excuse(Node node, boolean failed) {
    int rank = grant == null ? -1 : grant.nodes().rankOf(node.index());
    if (rank >= 0 && !record.state.isEnded()) {
      changed();
      if (failed) {
        record.lostNodes.add(node.address());
      }
      List.copyOf(orders).forEach(order -> order.excuse(node));
      requireNonNull(results).excuse(rank);
    }
  }

  boolean hasStarted() {
    return grant != null;
  }

  void addWaits(List<Wait> waits, boolean onNodesToo) {
    Loop loop = host.machine().loop();
    if (grant == null) {
      WaitView.Builder wait =
          WaitView.of(loop, Wait.Kind.RESOURCES, since).step(id).detail("other steps hold them");
      waits.add(
          spec.maxWait()
              .map(limit -> wait.until(since + limit.toNanos(), "it will be cancelled"))
              .orElseGet(() -> wait.open("it starts when they are free")));
      return;
    }
    if (onNodesToo && verdict == null) {
      WaitView.Builder wait = WaitView.of(loop, Wait.Kind.RUNNING, since).step(id);
      waits.add(
          spec.timeLimit()
              .map(limit -> wait.until(since + limit.toNanos(), "it will be killed"))
              .orElseGet(() -> wait.open("it ends with its tasks or its job")));
    }
    for (int rank : requireNonNull(results).missing()) {
      addWaitsOn(grant.shares().get(rank), waits, onNodesToo);
    }
  }

  private void addWaitsOn(Share share, List<Wait> waits, boolean onNodesToo) {
    NodeWaits nodes = host.fleet().waits();
    List<Wait> reported =
        nodes.reportedWaits(share).stream()
            .filter(wait -> wait.step().map(id::equals).orElse(true))
            .toList();
    Orders.Dispatch unconfirmed =
        orders.stream().filter(order -> order.awaits(share.node())).findFirst().orElse(null);
    if (onNodesToo) {
      waits.addAll(reported);
    }
    if (unconfirmed != null || (reported.isEmpty() && verdict != null)) {
      String what = unconfirmed != null ? "an order for step " + id : "the result of step " + id;
      waits.add(nodes.answerOwed(share, what, since, unconfirmed, wait -> wait.step(id)));
    }
  }

  private Gather gatherResults(Grant granted) {
    results = host.fleet().orders().gather(ref.key(), granted.nodes(), this::end);
    results.onProgress(this::changed);
    return results;
  }

  private void sendLaunch(Grant granted) {
    boolean endsAttempt =
        id.isBatch() && host.nodes().size() == 1 && steps.find(StepId.extern(id.job())).isEmpty();
    send(
        new Order.Launch(
            host.outline(), ref, spec, granted.footprint(), host.timeLeft(), endsAttempt));
  }

  private void setDeadline(LongUnaryOperator adjusted) {
    boolean waiting = grant == null;
    (waiting ? spec.maxWait() : spec.timeLimit())
        .ifPresent(
            limit -> {
              Runnable giveUp =
                  () ->
                      kill(
                          StepState.CANCELLED,
                          "its CPUs were not free within " + Text.duration(limit));
              timer =
                  Deadline.at(
                      host.machine().loop(),
                      adjusted.applyAsLong(since + limit.toNanos()),
                      waiting ? giveUp : this::timedOut);
            });
  }

  private void changed() {
    host.journal().touch(this);
  }

  private void timedOut() {
    kill(
        StepState.TIMEOUT,
        "it reached its time limit of " + Text.duration(spec.timeLimit().orElseThrow()));
  }

  private void send(Order order) {
    Grant granted = requireNonNull(grant);
    Orders.Dispatch dispatch = host.fleet().orders().send(granted.nodes(), order);
    orders.add(dispatch);
    if (!(order instanceof Order.Launch)) {
      granted.shares().stream()
          .filter(share -> !share.isAwaited())
          .forEach(share -> dispatch.excuse(share.node()));
    }
  }

  private void end() {
    timer.cancel();
    orders.forEach(Orders.Dispatch::cancel);
    Tally total = results == null ? Tally.ZERO : results.total();
    StepOutcome outcome = StepOutcome.of(this, total);
    StepState state = outcome.state();
    record.reason = outcome.reason();
    record.ended(outcome.status(), total, host.stamp());
    enter(
        state, state == StepState.COMPLETED ? "its tasks are done" : requireNonNull(record.reason));
    StepInfo info = record.announceEnd();
    steps.ended(this, grant);
    host.stepEnded(info);
  }

  private void enter(StepState state, String cause) {
    checkState(
        record.state.successors().contains(state),
        "step %s cannot go from %s to %s",
        id,
        record.state,
        state);
    host.stepCounts().move(record.state, state, host.machine().now() - since);
    record.state = state;
    changed();
    since = host.machine().now();
    host.entered(id, state, cause);
  }
}
