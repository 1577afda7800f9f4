package dev.muster.core.agent.work;

import dev.muster.api.spi.HookPoint;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.protocol.Change;
import dev.muster.core.shared.state.Transition;
import java.util.Set;

/** The machine of one change to this node. Its lifecycle is in {@link ChangeTransitions}. */
final class ChangeRun extends AgentStateMachine<ChangeStatus, ChangeEffects> {
  private final Maintenance maintenance;
  private final ChangeEffects effects;
  final Change change;

  ChangeRun(AgentContext agent, Maintenance maintenance, Change change, ChangeStatus state) {
    super(agent, state);
    this.maintenance = maintenance;
    this.change = change;
    this.effects = new ChangeEffects(agent, maintenance, this, change);
  }

  ChangeTransitions.Agent snapshot() {
    FeatureHelper helper = agent.plugins.features();
    return new ChangeTransitions.Agent(
        agent.machine.now(),
        agent.node().name(),
        agent.config(),
        helper == null ? Set.of() : helper.offered(),
        agent.plugins.hooks().containsKey(HookPoint.REBOOT),
        maintenance.isStopping(),
        agent.intents.isDetaching(),
        agent.committer.trouble());
  }

  @Override
  protected Transition<ChangeStatus, ChangeEffects> onDeadline(ChangeStatus state) {
    return ChangeTransitions.onDeadline(state, snapshot());
  }

  @Override
  protected void entered(ChangeStatus before, ChangeStatus after) {
    agent.committer.urge();
    if (after.stage() != before.stage()) {
      maintenance.changed();
    }
  }

  @Override
  public void save(Journal journal) {
    ChangeFacts.save(change, state(), journal);
  }

  @Override
  protected ChangeEffects effects() {
    return effects;
  }
}
