package dev.muster.core.shared.tree;

import dev.muster.core.shared.wire.WireReader;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * What a relay does for the nodes below it. All of this only saves the controller work: whatever is
 * dropped or forgotten here is repeated directly by the controller or by the node it came from.
 */
final class Merger {
  private static final int MAX_SUBTREES = 1024;
  private static final int MAX_RANKS = 8 * NodeSet.MAX_SIZE;

  private final Relay relay;

  private final LongMap<Subtree.Receipts> receipts = new LongMap<>();
  private final LongMap<Subtree.Reports> reports = new LongMap<>();
  private final WireReader in = new WireReader(Position.NO_PATH);
  private final Runs ranks = new Runs();
  private final Totals totals = new Totals();
  private int ranksInTables;

  Merger(Relay relay) {
    this.relay = relay;
  }

  /** Returns false if the order is a repeat of one that is still being answered. */
  boolean expectReceipts(long id, Position position) {
    if (receipts.get(id) != null) {
      return false;
    }
    makeRoom(position);
    receipts.add(id, new Subtree.Receipts(relay, id, position));
    return true;
  }

  void addOwnReceipt(long id, int rank) {
    addReceipt(id, ranks.clear().append(rank, rank + 1));
  }

  void onReceipt(long epoch, byte[] frame) {
    WireReader fields = TreeFrames.afterSender(WireReader.frame(frame));
    if (fields.getLong() == epoch) {
      addReceipt(fields.getLong(), ranks.read(fields));
    }
  }

  private void addReceipt(long id, Runs received) {
    Subtree.Receipts subtree = receipts.get(id);
    if (subtree != null && subtree.seen.spans(received)) {
      subtree.hold(received);
      if (subtree.seen.isFull()) {
        forget(subtree);
      }
    }
  }

  void addOwnReport(long key, Position position, StepResult own) {
    Subtree.Reports subtree = reports.get(key);
    totals.set(own);
    ranks.clear().append(position.rank, position.rank + 1);
    (subtree == null ? expectReports(key, position) : subtree).merge(ranks, totals);
  }

  void onReport(int fromNode, byte[] frame) {
    long key = TreeFrames.afterSender(in.restart(frame)).getLong();
    ranks.read(in);
    totals.read(in);
    Subtree.Reports subtree = reports.get(key);
    if (subtree == null) {
      subtree = expectReports(key, Position.ofParent(ranks.first(), in.getRecord(), frame));
    }
    subtree.noteChild(fromNode, ranks);
    subtree.merge(ranks, totals);
  }

  private Subtree.Reports expectReports(long key, Position position) {
    makeRoom(position);
    Subtree.Reports subtree = new Subtree.Reports(relay, key, position);
    reports.add(key, subtree);
    return subtree;
  }

  void passDown(int directoryVersion, long key, Runs confirmed) {
    Subtree.Reports subtree = reports.get(key);
    if (subtree != null && subtree.passDown(directoryVersion, confirmed)) {
      forget(subtree);
    }
  }

  void hurry(long key) {
    Subtree.Reports subtree = reports.get(key);
    if (subtree != null) {
      subtree.hurry();
    }
  }

  void close() {
    subtrees().forEach(Subtree::stopLingering);
  }

  /** A subtree with a rank that never comes this way stays until it is among the older half. */
  private void makeRoom(Position position) {
    while (receipts.size() + reports.size() >= MAX_SUBTREES
        || ranksInTables + position.size > MAX_RANKS) {
      List<Subtree> all = subtrees();
      all.sort(Comparator.comparingLong(subtree -> subtree.lastUsed));
      all.subList(0, (all.size() + 1) / 2).forEach(this::forget);
    }
    ranksInTables += position.size;
  }

  private void forget(Subtree subtree) {
    subtree.flush();
    (subtree instanceof Subtree.Receipts ? receipts : reports).remove(subtree.key);
    ranksInTables -= subtree.position.size;
  }

  private List<Subtree> subtrees() {
    List<Subtree> all = new ArrayList<>(receipts.values());
    all.addAll(reports.values());
    return all;
  }
}
