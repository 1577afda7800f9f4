package dev.muster.core.shared.tree;

import dev.muster.core.shared.loop.Timer;
import org.jspecify.annotations.Nullable;

/**
 * A relay's record of one order's receipts or one step's reports. Ranks are held until the subtree
 * is complete or the linger is over. Which ranks have passed is remembered for longer, so that the
 * last node of a long step does not wait for a timer.
 */
abstract sealed class Subtree implements Runnable {
  final Relay relay;
  final long key;
  final Position position;
  final RankBits seen;
  long lastUsed;

  /** The ranks of {@link #seen} that have gone up, or null if none has. */
  private @Nullable RankBits passed;

  private Timer linger = Timer.NONE;
  private boolean hurried;

  private Subtree(Relay relay, long key, Position position) {
    this.relay = relay;
    this.key = key;
    this.position = position;
    this.seen = new RankBits(position.rank, position.size);
    this.lastUsed = relay.timers.now();
  }

  abstract void sendUp(Runs ranks);

  final void hold(Runs ranks) {
    seen.addAll(ranks);
    if (seen.isFull() || hurried) {
      flush();
    } else if (linger == Timer.NONE && isHolding()) {
      linger = relay.timers.after(relay.settings.linger(), this);
    }
  }

  /** The linger is over. */
  @Override
  public final void run() {
    lastUsed = relay.timers.now();
    flush();
  }

  final void hurry() {
    hurried = true;
    flush();
  }

  final void flush() {
    if (!isHolding()) {
      return;
    }
    stopLingering();
    if (passed == null && seen.isFull()) {
      passed = seen;
      sendUp(new Runs().append(position.rank, position.end()));
    } else {
      passed = passed == null ? new RankBits(position.rank, position.size) : passed;
      sendUp(passed.catchUpWith(seen));
    }
  }

  private boolean isHolding() {
    return seen.size() > (passed == null ? 0 : passed.size());
  }

  final void stopLingering() {
    linger.cancel();
    linger = Timer.NONE;
  }

  /** Which ranks have an order. */
  static final class Receipts extends Subtree {
    Receipts(Relay relay, long id, Position position) {
      super(relay, id, position);
    }

    @Override
    void sendUp(Runs ranks) {
      relay.writer.receipt(position.parent, key, ranks);
    }
  }

  /** Which ranks have reported, and through which children their confirmation goes back. */
  static final class Reports extends Subtree {
    private static final int UNKNOWN = -1;

    private final Totals heldTotals = new Totals();

    /** Each child's node plus one, or 0 until it has reported. */
    private final int[] childNodes;

    private int confirmations;

    Reports(Relay relay, long key, Position position) {
      super(relay, key, position);
      childNodes = new int[position.children()];
    }

    void noteChild(int node, Runs ranks) {
      if (ranks.first() > position.rank && ranks.first() < position.end()) {
        childNodes[position.childAbove(ranks.first())] = node + 1;
      }
    }

    void merge(Runs ranks, Totals report) {
      int overlap = seen.spans(ranks) ? seen.countOf(ranks) : UNKNOWN;
      if (overlap == 0) {
        heldTotals.add(report);
        hold(ranks);
      } else if (overlap != ranks.size()) {
        // It overlaps in part, or is from a tree of another width: only the controller can judge
        // it.
        relay.writer.report(Links.CONTROLLER, key, ranks, report.toResult(), null);
      }
    }

    @Override
    void sendUp(Runs ranks) {
      relay.writer.report(position.parent, key, ranks, heldTotals.toResult(), position);
      heldTotals.set(StepResult.ZERO);
    }

    /** Gives each child its part of a confirmation, and returns whether this was the last. */
    boolean passDown(int directoryVersion, Runs ranks) {
      relay.writer.beginConfirmations(directoryVersion, key);
      if (position.span == 1) {
        relay.writer.confirmations(childNodes, position.firstRankOf(0), ranks);
      } else {
        for (int child = 0; child < childNodes.length; child++) {
          if (childNodes[child] != 0) {
            int from = position.firstRankOf(child);
            relay.writer.confirmation(childNodes[child] - 1, ranks, from, from + position.span);
          }
        }
      }
      confirmations = Math.min(position.size, confirmations + ranks.size());
      return confirmations == position.size && seen.isFull();
    }
  }
}
