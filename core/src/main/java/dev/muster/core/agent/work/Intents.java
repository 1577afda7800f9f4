package dev.muster.core.agent.work;

import dev.muster.api.Wait;
import dev.muster.core.agent.uplink.Waits;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Stores what the node is about to do before it does it, so that no later agent does it again. It
 * also knows what is under way and could not be taken over, for an agent that wants to detach.
 */
public final class Intents {
  private final AgentContext agent;
  private int unstored;
  private int underWay;
  private boolean detaching;
  private boolean disowned;
  private @Nullable Runnable whenAtRest;

  /** The hooks of adopted jobs, until it is known whose they are. Null from then on. */
  private @Nullable List<Runnable> parked = new ArrayList<>(0);

  Intents(AgentContext agent) {
    this.agent = agent;
  }

  /** Leaves hooks and launches to the next agent, and calls back when the present ones are over. */
  public void detach(Runnable then) {
    detaching = true;
    whenAtRest = then;
    restSoon();
  }

  /** Looks again whether the agent can go. */
  public void restSoon() {
    if (whenAtRest != null) {
      agent.machine.loop().defer(this::rest);
    }
  }

  /** The journal is a copy of a live agent's, which runs the hooks of its jobs itself. */
  public void disownHooks() {
    disowned = true;
  }

  boolean hasDisownedHooks() {
    return disowned;
  }

  /** Runs an action once the controller has answered, or the agent is stopping. */
  void whenOwnerIsKnown(Runnable action) {
    if (parked == null) {
      action.run();
    } else {
      parked.add(action);
    }
  }

  void ownerIsKnown() {
    List<Runnable> due = parked;
    parked = null;
    if (due != null) {
      due.forEach(Runnable::run);
    }
  }

  boolean isDetaching() {
    return detaching;
  }

  /** Runs an action once the present state is stored, and explains the wait meanwhile. */
  void afterStoring(Waits.Slot wait, Runnable action) {
    if (!agent.committer.hasStore()) {
      action.run();
      return;
    }
    // The controller hears of a failure a little late, and acts on a heartbeat.
    wait.until(
        Wait.Kind.AGENT_STORE,
        Duration.ofNanos(agent.config().nodeTimeout().toNanos() / 2 * 3),
        agent.node().name() + " will be set DOWN",
        () -> wait.open(Wait.Kind.HELD, "it goes on when its agent's store works"));
    unstored++;
    agent.committer.urge();
    agent.committer.whenStored(
        () -> {
          unstored--;
          action.run();
          restSoon();
        });
  }

  void began() {
    underWay++;
  }

  void ended() {
    underWay--;
    restSoon();
  }

  private void rest() {
    Runnable then = whenAtRest;
    if (then != null && underWay == 0 && (unstored == 0 || agent.committer.isFailing())) {
      whenAtRest = null;
      then.run();
    }
  }
}
