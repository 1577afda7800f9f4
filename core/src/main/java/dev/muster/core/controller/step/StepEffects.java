package dev.muster.core.controller.step;

import static java.util.Objects.requireNonNull;

import dev.muster.api.Signal;
import dev.muster.api.StepId;
import dev.muster.api.StepState;
import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.node.Orders;
import dev.muster.core.controller.step.StepStatus.Running;
import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.protocol.Footprint;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.tree.Gather;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Carries out what {@link StepTransitions} decides. The step is in its next state already. */
final class StepEffects {
  private static final long WORTH_A_WRITE_NANOS = Duration.ofSeconds(2).toNanos();
  private static final int TURNS = 256;

  private final StepMachine step;
  private final StepRecord record;
  private final StepHost host;

  StepEffects(StepMachine step) {
    this.step = step;
    this.record = step.record;
    this.host = step.host;
  }

  /**
   * Sets a stored step going that has started. Its open orders go out again, which does no harm.
   */
  void recover(Gather.Progress results, List<Order.SendSignal> signals) {
    gather().restore(results);
    if (step.state() instanceof Running) {
      if (!step.launchArrived) {
        sendLaunch();
      }
    } else if (!step.steps.isEnding()) {
      kill();
    }
    signals.forEach(this::send);
  }

  /** Shows clients the state that the step has entered, and adds it to the job's history. */
  void record(String cause) {
    record.update(step.state(), step.results, host.stamp());
    host.entered(record.id, step.state().stepState(), cause);
  }

  void recordLaunch() {
    record(host.launchedOn(grant().footprint().hosts()));
  }

  void storeLaunch() {
    StepFacts.saveLaunch(step, host.journal());
  }

  void launch() {
    gather();
    sendLaunch();
    record.announce();
  }

  /** The step has been running since its job's start. */
  void adopt() {
    record.update(step.state(), null, host.outline().startTime().orElseThrow());
    host.entered(record.id, StepState.RUNNING, host.launchedOn(grant().footprint().hosts()));
    step.launchArrived = true;
    gather();
    record.announce();
  }

  void signal(Delivery delivery) {
    Signal signal = delivery.signal();
    step.signalCauses = new LinkedHashMap<>(step.signalCauses);
    step.signalCauses.put(signal.toString(), delivery.cause());
    send(
        new Order.SendSignal(
            record.ref, step.signalsSent++, signal, delivery.tasksOnly(), delivery.announcement()));
  }

  /** A node that has not had the launch must not start now. */
  void withdrawLaunch() {
    step.orders.stream()
        .filter(sent -> sent.order() instanceof Order.Launch)
        .forEach(Orders.Dispatch::cancel);
  }

  void kill() {
    send(new Order.Kill(record.ref));
  }

  void excuse(Node node, int rank, boolean failed) {
    if (failed) {
      record.lose(node.address());
    }
    step.orders.forEach(order -> order.excuse(node));
    requireNonNull(step.results).excuse(rank);
  }

  void announceEnd(@Nullable Grant held) {
    step.orders.forEach(Orders.Dispatch::cancel);
    step.lateSave.cancel();
    if (step.query != null) {
      step.query.stepEnded();
    }
    step.steps.ended(step, held);
    host.stepEnded(record.info());
    record.announce(); // By now the job knows whether another attempt will have more output.
  }

  private Gather gather() {
    Gather results =
        host.fleet().orders().gather(record.ref.key(), grant().nodes(), step::reported);
    if (host.journal().isKept()) {
      results.storeWith(() -> host.journal().touch(step));
      if (grant().nodes().size() > 1) {
        // Another step or the job's end follows, unless the order to terminate has gone out.
        results.confirmWithNextOrderIf(() -> !step.steps.isEnding());
      }
    }
    step.results = results;
    return results;
  }

  private void sendLaunch() {
    // The short path: no other step is known to follow, so the result may also release the node.
    boolean endsAttempt =
        record.id.isBatch()
            && host.nodes().size() == 1
            && step.steps.find(StepId.extern(record.id.job())).isEmpty();
    Footprint part = grant().footprint();
    send(
        new Order.Launch(
            host.outline(),
            record.ref,
            step.spec,
            part,
            host.timeLeft(),
            endsAttempt,
            step.reader));
  }

  private void send(Order order) {
    Orders.Dispatch dispatch = host.fleet().orders().send(grant().nodes(), order);
    step.orders =
        step.orders.isEmpty()
            ? List.of(dispatch)
            : Stream.concat(step.orders.stream(), Stream.of(dispatch)).toList();
    if (!(order instanceof Order.Launch)) {
      grant().shares().stream()
          .filter(share -> !share.isAwaited())
          .forEach(share -> dispatch.excuse(share.node()));
    } else {
      dispatch.whenConfirmed(this::launchArrived);
    }
  }

  /** Storing this spares a restart the step's order. A step that ends soon is not worth a write. */
  private void launchArrived() {
    step.launchArrived = true;
    step.forgetSettledOrders();
    if (!host.journal().isKept()) {
      return;
    }
    // Steps that start together are not all written in one turn.
    long delay = WORTH_A_WRITE_NANOS + WORTH_A_WRITE_NANOS / TURNS * (record.ref.key() % TURNS);
    step.lateSave = host.machine().loop().after(delay, this::saveLate);
  }

  private void saveLate() {
    step.lateSave = Timer.NONE;
    host.journal().touch(step);
  }

  private Grant grant() {
    return requireNonNull(step.grant());
  }
}
