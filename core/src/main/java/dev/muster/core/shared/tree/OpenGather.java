package dev.muster.core.shared.tree;

import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.wire.WireException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Counts each rank of a step once, however many routes its report takes. */
final class OpenGather implements Gather {
  /** A counted report. Parts never overlap. */
  private record Part(Runs ranks, StepResult result) {}

  private final Root root;
  private final long key;
  private final int size;
  private final Runnable onComplete;
  private final RankBits counted;
  private final RankBits settled;
  private final Totals total = new Totals();

  /** By first rank, for a superset to replace. Not kept where there are no relays to merge any. */
  private final @Nullable NavigableMap<Integer, Part> parts;

  private Timer timer = Timer.NONE;
  private Runnable onProgress = () -> {};
  private boolean over;

  OpenGather(Root root, long key, int size, Runnable onComplete) {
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

  void start() {
    if (size == 0) {
      timer = root.timers.after(0, this::finishIfSettled);
    }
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
    onProgress.run();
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

  void finishIfSettled() {
    if (!over && settled.isFull()) {
      cancel();
      onComplete.run();
    }
  }

  @Override
  public void excuse(int rank) {
    settled.add(rank);
    finishIfSettled();
  }

  @Override
  public void cancel() {
    if (!over) {
      over = true;
      timer.cancel();
      root.gathers.remove(key);
      if (parts != null) {
        parts.clear();
      }
    }
  }

  @Override
  public boolean settled(int rank) {
    return settled.contains(rank);
  }

  @Override
  public int[] missing() {
    return settled.absent();
  }

  @Override
  public StepResult total() {
    return total.toResult();
  }

  @Override
  public void onProgress(Runnable action) {
    onProgress = action;
  }

  @Override
  public Progress progress() {
    return new Progress(counted.absent(), settled.absent(), total.toResult());
  }

  @Override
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
