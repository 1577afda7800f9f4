package dev.muster.core.controller.node;

import dev.muster.core.controller.node.RebootStatus.GoingDown;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Subject;
import dev.muster.core.shared.state.StateMachine;
import dev.muster.core.shared.state.Transition;
import java.time.Duration;

/** The machine for a node's reboots and feature changes. It is stored as a part of the node. */
final class RebootMachine extends StateMachine<RebootStatus, NodeEffects> {
  private final Node node;

  RebootMachine(Node node, RebootStatus first) {
    super(first);
    this.node = node;
  }

  void recover() {
    startTimer();
    Duration timeout = machine().config().resumeTimeout();
    on(state -> RebootTransitions.recovered(state, timeout, machine().now()));
  }

  @Override
  public void save(Journal journal) {
    node.save(journal);
  }

  @Override
  protected Machine machine() {
    return node.machine();
  }

  @Override
  protected Subject subject() {
    return Subject.ofNode(node.name());
  }

  @Override
  protected Journal journal() {
    return node.journal;
  }

  @Override
  protected NodeEffects effects() {
    return new NodeEffects(node);
  }

  @Override
  protected boolean awaitsPeer(RebootStatus state) {
    return state instanceof GoingDown;
  }

  @Override
  protected Transition<RebootStatus, NodeEffects> onDeadline(RebootStatus state) {
    return RebootTransitions.deadline(state, node.session.knocking, machine().now());
  }
}
