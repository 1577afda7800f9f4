package dev.muster.core.shared.tree;

import dev.muster.core.shared.wire.WireException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The total of a step's reports. Each rank counts once, however many routes its report takes. */
final class CountedReports {
  /** A counted report. Parts never overlap. */
  private record Part(Runs ranks, StepResult result) {}

  /** The ranks that are counted or excused. */
  final RankBits settled;

  final Totals total = new Totals();

  private final int size;
  private final RankBits counted;

  /** By first rank, for a superset to replace. Not kept where there are no relays to merge any. */
  private final @Nullable NavigableMap<Integer, Part> parts;

  CountedReports(int size, boolean hasRelays) {
    this.size = size;
    this.counted = new RankBits(0, size);
    this.settled = new RankBits(0, size);
    this.parts = hasRelays ? new TreeMap<>() : null;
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

  /** No further report will be counted. */
  void forgetParts() {
    if (parts != null) {
      parts.clear();
    }
  }

  Gather.Progress progress() {
    return new Gather.Progress(counted.absent(), settled.absent(), total.toResult());
  }

  void restore(Gather.Progress progress) {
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
