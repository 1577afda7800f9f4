package dev.muster.core.shared.tree;

import dev.muster.core.shared.loop.Timer;

/** A node's own result, kept until the controller confirms it. This is what makes loss harmless. */
final class OwnReport implements Runnable {
  final long key;
  final Position position;

  private final Relay relay;
  private final StepResult result;
  private Runnable onConfirmed;
  private Timer timer = Timer.NONE;
  private int retries;
  private boolean sentDirectly;

  OwnReport(Relay relay, long key, Position position, StepResult result, Runnable onConfirmed) {
    this.relay = relay;
    this.key = key;
    this.position = position;
    this.result = result;
    this.onConfirmed = onConfirmed;
    this.sentDirectly = position.isDirect();
  }

  /** Every relay on the way may linger, and none is late for that. */
  void awaitConfirmation() {
    TreeSettings settings = relay.settings;
    int relays = position.depth + (position.size > 1 ? 1 : 0);
    timer =
        relay.timers.after(
            settings.relayTimeout().toNanos() + relays * settings.linger().toNanos(), this);
  }

  /** Repeats the report. */
  @Override
  public void run() {
    sendDirectly();
    timer = relay.timers.after(relay.settings.retryNanos(++retries), this);
  }

  void bypassRelays() {
    if (!sentDirectly) {
      sendDirectly();
    }
  }

  void sendDirectly() {
    sentDirectly = true;
    relay.writer.report(Links.CONTROLLER, key, position.rank, result, null);
  }

  void alsoOnConfirmed(Runnable later) {
    Runnable earlier = onConfirmed;
    onConfirmed =
        () -> {
          earlier.run();
          later.run();
        };
  }

  void confirmed() {
    timer.cancel();
    onConfirmed.run();
  }

  void abandon() {
    timer.cancel();
  }
}
