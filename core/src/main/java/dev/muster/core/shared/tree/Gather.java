package dev.muster.core.shared.tree;

import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The reports of a step's nodes. Each rank counts once, however many routes its report takes. */
public final class Gather {
  /** The ranks that are not counted, those that are not excused either, and the total so far. */
  @SuppressWarnings("ArrayRecordComponent") // Never modified or compared.
  public record Progress(int[] uncounted, int[] missing, StepResult total) {
    public static final Codec<Progress> CODEC =
        Codec.record(
            f ->
                new Progress(
                    f.field(Codec.INT_ARRAY, Progress::uncounted),
                    f.field(Codec.INT_ARRAY, Progress::missing),
                    f.field(StepResult.CODEC, Progress::total)));
  }

  /** A counted report. Parts never overlap. */
  private record Part(Runs ranks, StepResult result) {}

  private record Owed(int node, Runs ranks) {}

  private final Root root;
  private final long key;
  private final int size;
  private final Runnable onComplete;
  private final RankBits counted;
  private final RankBits settled;
  private final Totals total = new Totals();

  /** By first rank, for a superset to replace. Not kept where there are no relays to merge any. */
  private final @Nullable NavigableMap<Integer, Part> parts;

  /** The reports that are counted, but neither stored nor confirmed yet. */
  private final List<Owed> owed = new ArrayList<>(0);

  private Timer linger = Timer.NONE;
  private @Nullable Runnable store;
  private boolean over;

  Gather(Root root, long key, int size, Runnable onComplete) {
    this.root = root;
    this.key = key;
    this.size = size;
    this.onComplete = onComplete;
    this.counted = new RankBits(0, size);
    this.settled = new RankBits(0, size);
    this.parts =
        Position.spanBelowController(size, root.settings.width()) > 1 ? new TreeMap<>() : null;
  }

  int size() {
    return size;
  }

  /** Returns whether all these ranks are counted now, which a partial overlap prevents. */
  boolean count(Runs ranks, Totals report) {
    if (!counted.spans(ranks)) {
      throw new WireException("A report names rank " + (ranks.limit() - 1) + " of " + size);
    }
    int overlap = counted.countOf(ranks);
    if (overlap == ranks.size()) {
      return true;
    }
    if (overlap > 0 && !removePartsWithin(ranks, overlap)) {
      return false;
    }
    counted.addAll(ranks);
    settled.addAll(ranks);
    total.add(report);
    if (parts != null) {
      parts.put(ranks.first(), new Part(ranks.copy(), report.toResult()));
    }
    return true;
  }

  /** Takes the overlap out of the total, provided that it consists of whole parts. */
  private boolean removePartsWithin(Runs ranks, int overlap) {
    if (parts == null) {
      return false;
    }
    List<Part> within = new ArrayList<>(parts.subMap(ranks.first(), ranks.limit()).values());
    within.removeIf(part -> !ranks.containsAll(part.ranks()));
    if (within.stream().mapToInt(part -> part.ranks().size()).sum() != overlap) {
      return false;
    }
    for (Part part : within) {
      parts.remove(part.ranks().first());
      total.subtractSums(part.result());
    }
    return true;
  }

  /**
   * Confirms a report that is counted. Where that takes a commit, those that arrive within a linger
   * share one, and the step's end does not queue behind a commit for each node.
   */
  void confirm(int node, Runs ranks) {
    if (store == null) {
      root.confirm(key, node, ranks);
      return;
    }
    if (owed.isEmpty() && !settled.isFull()) {
      linger = root.timers.after(root.settings.linger(), this::confirmOwed);
    }
    owed.add(new Owed(node, ranks.copy()));
  }

  private void confirmOwed() {
    linger.cancel();
    if (store != null && !owed.isEmpty()) {
      store.run();
      // A wide step is followed by the next or by its job's end, whose order these can join.
      TreeWriter by = over && size > 1 ? root.unhurried : root.writer;
      owed.forEach(report -> root.confirm(by, key, report.node, report.ranks));
      owed.clear();
    }
  }

  void finishIfSettled() {
    if (!over && settled.isFull()) {
      cancel();
      onComplete.run();
    }
  }

  /**
   * Stops waiting for this rank. If it was the last, the callback runs before this returns. Its
   * report still counts if it arrives before the others have.
   */
  public void excuse(int rank) {
    settled.add(rank);
    finishIfSettled();
  }

  /** Stops counting; the callback will not run. */
  public void cancel() {
    if (!over) {
      over = true;
      confirmOwed();
      root.gathers.remove(key);
      if (parts != null) {
        parts.clear();
      }
    }
  }

  /** The ranks still waited for, ascending. */
  public int[] missing() {
    return settled.absent();
  }

  /** The merged reports of the ranks counted so far. */
  public StepResult total() {
    return total.toResult();
  }

  /** Sets the action that has the {@link #progress} stored before any more frames are sent. */
  public void storeWith(Runnable action) {
    store = action;
  }

  /** What has to be stored, since nodes forget a result that was confirmed. */
  public Progress progress() {
    return new Progress(counted.absent(), settled.absent(), total.toResult());
  }

  /** Goes on from an earlier controller's progress. Call it before any report. */
  public void restore(Progress progress) {
    addAllBut(counted, progress.uncounted());
    addAllBut(settled, progress.missing());
    total.set(progress.total());
  }

  private void addAllBut(RankBits ranks, int[] absent) {
    for (int rank = 0; rank < size; rank++) {
      if (Arrays.binarySearch(absent, rank) < 0) {
        ranks.add(rank);
      }
    }
  }
}
