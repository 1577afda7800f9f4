package dev.muster.core.controller.step;

import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import dev.muster.api.SchedulerException;
import dev.muster.api.StepId;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.api.Wait;
import dev.muster.core.controller.count.Weights;
import dev.muster.core.controller.node.NodeWaits;
import dev.muster.core.controller.node.Orders;
import dev.muster.core.controller.node.Share;
import dev.muster.core.controller.step.StepStatus.Completing;
import dev.muster.core.controller.step.StepStatus.Pending;
import dev.muster.core.controller.step.StepStatus.Running;
import dev.muster.core.controller.step.StepStatus.Started;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Subject;
import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.state.State;
import dev.muster.core.shared.state.StateMachine;
import dev.muster.core.shared.state.Transition;
import dev.muster.core.shared.tree.Gather;
import dev.muster.core.shared.view.WaitView;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One step, from its request to its end, after which only its record is kept. Its lifecycle is in
 * {@link StepTransitions}.
 */
public final class StepMachine extends StateMachine<StepStatus, StepEffects> {
  private static final int MAX_UNCONFIRMED_ORDERS = 1024;
  private static final Map<StepState, Set<StepState>> SUCCESSORS =
      new EnumMap<>(Maps.toMap(EnumSet.allOf(StepState.class), StepState::successors));

  final StepHost host;
  final Steps steps;
  final StepRecord record;
  final StepSpec spec;
  final long weight;

  /** The orders that may be on their way. The list is replaced, since it is mostly empty. */
  List<Orders.Dispatch> orders = List.of();

  /** Why each signal was last sent, by its name. */
  Map<String, String> signalCauses = Map.of();

  int signalsSent;

  /** The node that started the step to read its output. It is not stored, since readers attach. */
  @Nullable String reader;

  /** The stored form of its spec, while it waits and so has yet to be stored with its grant. */
  byte @Nullable [] encodedSpec;

  /** What the nodes have reported so far. It is null until the launch. */
  @Nullable Gather results;

  /** Whether all its nodes have confirmed the launch. That is stored only after a while. */
  boolean launchArrived;

  Timer lateSave = Timer.NONE;

  /** The question about its usage that its nodes are answering, if there is one. */
  @Nullable UsageQuery query;

  StepMachine(StepHost host, Steps steps, StepRecord record, StepSpec spec, StepStatus state) {
    super(state);
    this.host = host;
    this.steps = steps;
    this.record = record;
    this.spec = spec;
    this.weight = host.launchSpecs().weigh(spec);
    host.stepCounts().add(state.stepState(), 1);
    startTimer();
  }

  /** A live step holds its spec, and the encodings of it that are stored and sent. */
  static long weigh(StepSpec spec) {
    return Weights.STEP + 2 * Weights.of(spec);
  }

  public void cancel(String reason) {
    on(state -> StepTransitions.kill(state, StepState.CANCELLED, reason, now()));
  }

  public void signal(Delivery delivery) {
    if (grant() == null) {
      throw new SchedulerException(
          SchedulerException.Code.WRONG_STATE, "step " + record.id + " has not started");
    } else if (!takesSignals()) {
      throw new SchedulerException(
          SchedulerException.Code.LIMIT,
          "step " + record.id + " has " + MAX_UNCONFIRMED_ORDERS + " undelivered signals");
    }
    on(state -> StepTransitions.signal(state, delivery));
  }

  boolean takesSignals() {
    forgetSettledOrders();
    return grant() != null && orders.size() < MAX_UNCONFIRMED_ORDERS;
  }

  void forgetSettledOrders() {
    orders =
        orders.size() == 1 && orders.get(0).isSettled()
            ? List.of()
            : orders.stream().filter(order -> !order.isSettled()).toList();
  }

  /** Its part of the job, while it has one. */
  @Nullable Grant grant() {
    return state() instanceof Started started ? started.grant() : null;
  }

  void launch(Grant grant) {
    on(state -> StepTransitions.launch(grant, spec, now()));
  }

  void reported() {
    StepOutcome got =
        StepOutcome.of(this, requireNonNull(grant()), requireNonNull(results).total());
    on(state -> StepTransitions.reported((Started) state, got, now()));
  }

  void addWaits(List<Wait> waits, boolean onNodesToo) {
    if (state() instanceof Pending) {
      WaitView.Builder wait = wait(Wait.Kind.RESOURCES).detail("other steps hold them");
      waits.add(untilDeadline(wait, "it will be cancelled", "it starts when they are free"));
      return;
    }
    if (onNodesToo && state() instanceof Running) {
      WaitView.Builder wait = wait(Wait.Kind.RUNNING);
      waits.add(untilDeadline(wait, "it will be killed", "it ends with its tasks or its job"));
    }
    for (int rank : requireNonNull(results).missing()) {
      addWaitsOn(requireNonNull(grant()).shares().get(rank), waits, onNodesToo);
    }
  }

  @Override
  public void save(Journal journal) {
    if (steps.remembers(record)) {
      StepFacts.save(this, journal);
    }
  }

  @Override
  protected Machine machine() {
    return host.machine();
  }

  @Override
  protected Subject subject() {
    return Subject.of(record.id.job());
  }

  @Override
  protected Journal journal() {
    return host.journal();
  }

  @Override
  protected StepEffects effects() {
    return new StepEffects(this);
  }

  @Override
  protected Transition<StepStatus, StepEffects> onDeadline(StepStatus state) {
    return StepTransitions.deadline(state, spec, now());
  }

  @Override
  protected void entered(StepStatus before, StepStatus after) {
    StepState from = before.stepState();
    StepState next = after.stepState();
    if (from != next) {
      boolean allowed = requireNonNull(SUCCESSORS.get(from)).contains(next);
      checkState(allowed, "step %s cannot go from %s to %s", record.id, from, next);
      host.stepCounts().move(from, next, after.since() - before.since());
    }
  }

  private void addWaitsOn(Share share, List<Wait> waits, boolean onNodesToo) {
    StepId id = record.id;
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
    if (unconfirmed != null || (reported.isEmpty() && state() instanceof Completing)) {
      String what =
          unconfirmed != null ? WaitView.ORDER + "for step " + id : "the result of step " + id;
      waits.add(nodes.answerOwed(share, what, state().since(), unconfirmed, wait -> wait.step(id)));
    }
  }

  private WaitView.Builder wait(Wait.Kind kind) {
    return WaitView.of(machine().loop(), kind, state().since()).step(record.id);
  }

  private Wait untilDeadline(WaitView.Builder wait, String outcome, String otherwise) {
    long deadline = state().deadline();
    return deadline == State.NO_DEADLINE ? wait.open(otherwise) : wait.until(deadline, outcome);
  }

  private long now() {
    return machine().now();
  }
}
