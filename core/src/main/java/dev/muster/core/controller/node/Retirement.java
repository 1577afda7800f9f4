package dev.muster.core.controller.node;

import dev.muster.core.shared.loop.Timer;
import java.util.ArrayList;
import java.util.List;

/** The grace that a retiring node's jobs have. {@link NextAction} decides when the node leaves. */
final class Retirement {
  private final Node node;
  private final List<Runnable> whenRemoved = new ArrayList<>();
  private Grace grace;
  private Timer timer = Timer.NONE;
  private boolean overdue;

  record Grace(long since, long deadline) {}

  Retirement(Node node, Grace grace) {
    this.node = node;
    this.grace = grace;
  }

  Grace grace() {
    return grace;
  }

  boolean isOverdue() {
    return overdue;
  }

  /** Of several requests to retire a node, the earliest deadline holds. */
  void request(long deadline, Runnable removed) {
    whenRemoved.add(removed);
    if (deadline < grace.deadline()) {
      grace = new Grace(grace.since(), deadline);
      node.store();
      startTimer();
    }
  }

  void startTimer() {
    timer.cancel();
    timer = node.machine().loop().at(grace.deadline(), this::evictJobs);
  }

  void complete() {
    timer.cancel();
    whenRemoved.forEach(Runnable::run);
  }

  private void evictJobs() {
    overdue = true;
    for (Share share : List.copyOf(node.shares)) {
      if (share.tenant != null) {
        share.tenant.evict(node.name() + " was retired");
      }
    }
    node.advance();
  }
}
