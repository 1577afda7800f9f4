package dev.muster.core.agent.work;

import dev.muster.core.shared.protocol.Change;
import dev.muster.core.shared.state.State;
import java.time.Duration;

/** Where a feature change, reboot or power-off stands on this node. */
sealed interface ChangeStatus extends State {
  /** What the heartbeats say of it. */
  default Change.Stage stage() {
    if (this instanceof Ended) {
      return Change.Stage.ENDED;
    }
    return this instanceof GoingDown ? Change.Stage.GOING_DOWN : Change.Stage.WORKING;
  }

  /** The silence that follows is no failure. */
  sealed interface GoingDown extends ChangeStatus {}

  /**
   * It waits for other work to leave the node. This is not stored: each pulse asks for it again.
   */
  record AtGate(long deadline, Duration patience) implements ChangeStatus {}

  /** The features before this index are active. */
  sealed interface AtFeature extends ChangeStatus {
    int index();
  }

  /** The helper is making the next feature active, or will once that is stored. */
  record Applying(int index) implements AtFeature {}

  /** The agent is detaching, and leaves the other features to the next agent. */
  record Paused(int index) implements AtFeature {}

  /** It waits for the controller to hear that the node is about to reboot. */
  record Announcing(long deadline) implements GoingDown {}

  record InRebootHook(long calledAt) implements GoingDown {}

  /** The reboot hook has returned, and the machine should be down by the deadline. */
  record AwaitingShutdown(long deadline, boolean hookSucceeded) implements GoingDown {}

  /** The node stays quiet, so that it can be switched off. */
  record AwaitingPowerOff() implements GoingDown {}

  /** It is over on the same boot: done, failed or withdrawn. */
  record Ended() implements ChangeStatus {}
}
