package dev.muster.core.agent.work;

import dev.muster.core.shared.protocol.Order.Terminate;
import dev.muster.core.shared.state.State;
import java.util.Optional;

/**
 * Where an attempt's work stands on this node. No state has a deadline of its own: each waits for a
 * hook, a step or the gate, which have theirs.
 */
sealed interface WorkStatus extends State {
  /** The order that ends the attempt, once it has come. */
  default Optional<Terminate> ending() {
    return this instanceof Teardown teardown ? Optional.of(teardown.order()) : Optional.empty();
  }

  /** How many unkillable hooks are running for its steps. */
  default int unkillableHooks() {
    return 0;
  }

  /** Once its hook is intended, a later agent must take it that the hook was called. */
  sealed interface InHook extends WorkStatus {
    boolean intended();
  }

  /** Only orders to kill steps have come so far. */
  record Idle() implements WorkStatus {}

  /** It waits for a change to the node, or for an earlier attempt of its job. */
  record AtGate() implements WorkStatus {}

  record InProlog(boolean intended, Optional<Terminate> ending) implements InHook {}

  record PrologFailed() implements WorkStatus {}

  record Ready(int unkillableHooks) implements WorkStatus {}

  /** The stages of the one teardown, in their order. */
  sealed interface Teardown extends WorkStatus {
    Terminate order();
  }

  /** Its steps are being killed. The controller is told once if only unkillable ones are left. */
  record Terminating(Terminate order, int unkillableHooks, boolean stuckTold) implements Teardown {}

  /** The task setups clean up, and then the epilog runs. */
  record InEpilog(Terminate order, boolean intended) implements Teardown, InHook {}

  /** Nothing of it is left on the node, but a result may be unconfirmed. */
  record Clean(Terminate order) implements Teardown {}

  record Released(Terminate order) implements Teardown {}
}
