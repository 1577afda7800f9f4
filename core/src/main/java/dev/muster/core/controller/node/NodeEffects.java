package dev.muster.core.controller.node;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Sets;
import dev.muster.api.Event;
import dev.muster.api.JobId;
import dev.muster.core.controller.node.PowerTarget.Direction;
import dev.muster.core.shared.protocol.Change;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Carries out what {@link NodeTransitions} and {@link RebootTransitions} decide. */
final class NodeEffects {
  private final Node node;
  private final NodeLifecycle lifecycle;

  NodeEffects(Node node) {
    this.node = node;
    this.lifecycle = node.lifecycle;
  }

  /** Records the phase that the node has just entered. */
  void entered(String cause) {
    Event.Type type =
        switch (node.phase()) {
          case UP -> Event.Type.NODE_UP;
          case DOWN -> Event.Type.NODE_DOWN;
          case RETIRED -> Event.Type.NODE_RETIRED;
          default -> Event.Type.NODE_PHASE;
        };
    node.record(type, node.phase(), cause);
    lifecycle.watch(node);
  }

  void note(String message) {
    node.note(message);
  }

  void hold(Holds.Owner owner, String reason) {
    node.holds.place(owner, reason, false);
  }

  void advance() {
    node.advance();
  }

  /** Asks for a heartbeat, since the pulse that answers it carries any change. */
  void insist() {
    node.session.insist();
  }

  void demandProof() {
    node.session.demandProof();
  }

  void stopProbing() {
    node.session.stopProbing();
  }

  void forgetKnock() {
    node.session.knocking = false;
  }

  void claimId() {
    lifecycle.nextToken();
  }

  void cameUp() {
    node.reboot.on(RebootTransitions::settled);
    node.features.reported(node.session.condition.features());
    entered("ready");
  }

  /** The fault differs from the outage if the node had left that outage only to reboot. */
  void logOutage(Outage outage, Outage fault) {
    if (!outage.equals(fault)) {
      note(fault.reason());
    }
    switch (outage.cause()) {
      case STOPPED -> NodeLifecycle.LOG.debug("{} is down: {}", node.name(), outage.reason());
      case ADMINISTRATOR -> NodeLifecycle.LOG.info("{} is down: {}", node.name(), outage.reason());
      default -> NodeLifecycle.LOG.warn("{} is down: {}", node.name(), outage.reason());
    }
  }

  void wentDown(Outage outage) {
    node.reboot.on(RebootTransitions::nodeDown);
    entered(outage.reason());
    stopProbing();
    String fault = outage.describe(node);
    List.copyOf(node.shares).forEach(share -> share.vacate(fault));
    if (outage.cause() == Outage.Cause.ADMINISTRATOR) {
      List.copyOf(node.staged.values()).forEach(staging -> staging.loseUnlessReturned(fault));
    } else {
      node.loseStaged(fault, false);
    }
    node.features.dropPlan();
    node.session.probeOnce(); // If it can hear at all, its next pulse tells it to clean up.
    advance();
  }

  /** Frees the shares that the node's last agent knew of. */
  void dropLostJobs(String how, boolean booted) {
    List<Share> lost = node.startedShares();
    lost.forEach(lifecycle.table::free);
    lost.forEach(share -> share.vacate(node.name() + " " + how));
    node.loseStaged(node.name() + " " + how, true);
    node.holds.agentReplaced(booted);
    node.reboot.on(RebootTransitions::agentReplaced);
    advance();
  }

  void plan(Set<String> features) {
    node.features.plan(features);
  }

  void orderReboot(@Nullable Outage returnTo) {
    long id = lifecycle.nextToken();
    entered("told to reboot: " + requireNonNull(node.reboot.state().request()).reason());
    node.reboot.on(state -> RebootTransitions.issue(state, id, returnTo));
  }

  void orderFeatures() {
    Change change = node.features.tryChange(lifecycle.nextToken(), node.wantedFeatures());
    JobId job = node.waitingShares().get(0).job;
    entered("told to take on " + String.join(",", change.features()) + " for job " + job);
    node.reboot.on(state -> RebootTransitions.changeFeatures(state, change));
  }

  /** The jobs that the node came up for start if it has their features and no fault. */
  void answerWaitingJobs() {
    Set<String> active = node.features.active();
    Set<String> missing = Sets.difference(node.wantedFeatures(), active);
    if (!missing.isEmpty() && node.holds.fault().isEmpty()) {
      String has = active.isEmpty() ? "none" : String.join(",", active);
      hold(
          Holds.FEATURES_FAILED,
          "after the change it lacks " + String.join(",", missing) + ", and has " + has);
    }
    Optional<String> fault = node.holds.fault();
    List<Share> waiting = node.waitingShares();
    node.features.dropPlan();
    for (Share share : waiting) {
      fault.ifPresentOrElse(
          reason -> share.vacate("on " + node.name() + ", " + reason), share::ready);
    }
  }

  /** Forgets an administrator's request to switch the node this way, if there is one. */
  void fulfilled(Direction direction) {
    if (node.powerTarget().direction() == direction) {
      node.powerTarget(PowerTarget.NONE);
    }
  }

  void switchOff() {
    node.reboot.on(RebootTransitions::powerSwitched);
    stopProbing();
    lifecycle.watch(node);
    lifecycle
        .power
        .suspends()
        .add(
            node,
            () -> node.raise(NodeTransitions::suspendCalled),
            why -> node.raise((state, in) -> NodeTransitions.suspendEnded(state, why, in)));
  }

  void powerUp() {
    fulfilled(Direction.UP);
    entered(
        "powering up "
            + (node.hasJobs() ? "for job " + node.shares().iterator().next().job : "on request"));
  }

  void switchOn() {
    node.reboot.on(RebootTransitions::powerSwitched);
    demandProof(); // It may never have gone off, and then there is no new boot to wait for.
    Consumer<String> ended =
        why -> {
          if (!why.isEmpty()) {
            node.raise((state, in) -> NodeTransitions.notPoweredUp(state, why, in));
          }
        };
    lifecycle.power.resumes().add(node, () -> {}, ended);
  }

  void remove() {
    node.reboot.on(RebootTransitions::settled);
    stopProbing();
    entered("retired");
    node.loseStaged(node.name() + " was retired", true);
    lifecycle.table.remove(node);
    requireNonNull(node.retirement).complete();
  }

  /** Lifts the hold of a reboot that was to happen as soon as possible. */
  void undrain() {
    node.holds.lift(Holds.REBOOT_ASAP);
  }

  void liftHoldsAsOnResume() {
    node.holds.resume();
  }

  void withdrawn() {
    node.features.changeWithdrawn();
    note("no job waits for its change any more");
    insist();
  }

  void nodeRebooting() {
    node.raise((state, in) -> NodeTransitions.rebooting(in));
  }

  void nodeBooted(boolean resumes) {
    node.raise((state, in) -> NodeTransitions.booted(state, resumes, in));
  }

  void nodeStarts(String cause) {
    node.raise((state, in) -> NodeTransitions.start(cause, in));
  }

  void nodeDown(Outage outage) {
    lifecycle.down(node, outage);
  }
}
