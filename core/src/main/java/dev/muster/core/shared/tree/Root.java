package dev.muster.core.shared.tree;

import static com.google.common.base.Preconditions.checkState;

import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.loop.Timers;
import dev.muster.core.shared.wire.WireException;
import dev.muster.core.shared.wire.WireReader;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The controller's end of every tree.
 *
 * <p>A callback runs at most once, never after a cancel, and never within the call that was given
 * it. It may call anything here.
 */
public final class Root {
  final Timers timers;
  final TreeWriter writer;

  /** Writes the confirmations that nothing waits for. */
  final TreeWriter unhurried;

  final LongMap<Broadcast> broadcasts = new LongMap<>();
  final LongMap<Gather> gathers = new LongMap<>();
  TreeSettings settings;
  int directoryVersion;

  private final long epoch;
  private final Runs ranks = new Runs();
  private final Totals totals = new Totals();
  private final OwedOrders owed = new OwedOrders(this);
  private long lastBroadcastId;
  private @Nullable FirstRepeats latest;
  private @Nullable List<Broadcast> postponed;

  /** No two roots of a cluster may have the same epoch. */
  public Root(Links links, Timers timers, TreeSettings settings, long epoch) {
    this.timers = timers;
    this.writer = new TreeWriter(Links.CONTROLLER, epoch, links);
    this.unhurried =
        new TreeWriter(Links.CONTROLLER, epoch, (to, frame) -> links.sendWithNext(to, frame));
    this.settings = settings;
    this.epoch = epoch;
  }

  /** Applies to what is sent from now on. */
  public void settings(TreeSettings settings) {
    this.settings = settings;
  }

  /** Sets the number that downward frames carry for {@link TreeFrames#directoryVersionOf}. */
  public void directoryVersion(int version) {
    directoryVersion = version;
  }

  /** Sends an order to the nodes, and repeats it until each has confirmed it or is excused. */
  public Broadcast broadcast(NodeSet nodes, Payload payload, Runnable onConfirmed) {
    Broadcast broadcast = new Broadcast(this, ++lastBroadcastId, nodes, payload, onConfirmed);
    broadcasts.add(lastBroadcastId, broadcast);
    if (postponed == null) {
      broadcast.start();
    } else {
      postponed.add(broadcast);
    }
    return broadcast;
  }

  /**
   * Takes a node's receipt for an order that was {@linkplain Payload#sendDirectly sent directly}.
   */
  public void confirm(int node, long id) {
    Broadcast broadcast = broadcasts.get(id);
    if (broadcast != null && broadcast.awaits(node)) {
      broadcast.confirm(node);
    }
  }

  /**
   * Counts the result of a step on a single node, which has not come by the tree, and then runs an
   * action. Orders that the result gives rise to go out only if they are still wanted after that.
   */
  public void count(long key, StepResult result, Runnable then) {
    List<Broadcast> caused = new ArrayList<>(2);
    postponed = caused;
    Gather gather = gathers.get(key);
    totals.set(result);
    if (gather != null && gather.size() == 1 && gather.count(ranks.clear().append(0, 1), totals)) {
      gather.finishIfSettled();
    }
    then.run();
    postponed = null;
    caused.forEach(Broadcast::start);
  }

  /**
   * Counts the reports with this key until every rank is counted or excused. Call it before a node
   * can report: a report with an unknown key is confirmed and dropped.
   */
  public Gather gather(long key, NodeSet nodes, Runnable onComplete) {
    checkState(gathers.get(key) == null, "Reports with key %s are already being gathered", key);
    Gather gather = new Gather(this, key, nodes.size(), onComplete);
    gathers.add(key, gather);
    return gather;
  }

  /**
   * Takes a tree frame from a node.
   *
   * @throws WireException if it is malformed, in which case nothing has changed
   */
  public void onFrame(int fromNode, byte[] frame) {
    int type = WireReader.typeOf(frame);
    if (type == TreeFrames.RECEIPT) {
      onReceipt(TreeFrames.afterSender(WireReader.frame(frame)));
    } else if (type == TreeFrames.REPORT) {
      onReport(fromNode, TreeFrames.afterSender(WireReader.frame(frame)));
    }
  }

  /** The link to this node has come up: repeats at once every order that it has not confirmed. */
  public void reachable(int node) {
    owed.to(node, lastBroadcastId).forEach(broadcast -> broadcast.repeatTo(node));
  }

  /** Sets the timer for a broadcast's first repeat, which may be cancelled only once. */
  Timer firstRepeat(long id) {
    long now = timers.now();
    long delay = settings.relayTimeout().toNanos();
    if (latest == null || !latest.join(id, now + delay)) {
      latest = new FirstRepeats(this, id, now, delay);
    }
    return latest;
  }

  private void onReceipt(WireReader in) {
    long orderEpoch = in.getLong();
    Broadcast broadcast = broadcasts.get(in.getLong());
    if (orderEpoch == epoch && broadcast != null) {
      broadcast.onReceipt(ranks.read(in));
    }
  }

  private void onReport(int fromNode, WireReader in) {
    long key = in.getLong();
    ranks.read(in);
    totals.read(in);
    Gather gather = gathers.get(key);
    if (gather == null) {
      confirm(key, fromNode, ranks);
    } else if (gather.count(ranks, totals)) { // Otherwise the missing ranks will report singly.
      gather.confirm(fromNode, ranks);
      gather.finishIfSettled();
    }
  }

  void confirm(long key, int node, Runs reported) {
    confirm(writer, key, node, reported);
  }

  void confirm(TreeWriter by, long key, int node, Runs reported) {
    by.beginConfirmations(directoryVersion, key);
    by.confirmation(node, reported, 0, NodeSet.MAX_SIZE);
  }
}
