package dev.muster.core.agent.work;

import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.state.State;
import dev.muster.core.shared.state.StateMachine;

/** A state machine that runs on an agent's loop, and is stored in its journal. */
abstract class AgentStateMachine<S extends State, E> extends StateMachine<S, E> {
  final AgentContext agent;

  AgentStateMachine(AgentContext agent, S first) {
    super(first);
    this.agent = agent;
  }

  @Override
  protected final Machine machine() {
    return agent.machine;
  }

  @Override
  protected final Journal journal() {
    return agent.journal;
  }
}
