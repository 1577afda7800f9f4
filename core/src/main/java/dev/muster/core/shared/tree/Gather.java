package dev.muster.core.shared.tree;

import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.wire.Codec;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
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

  private record Owed(int node, Runs ranks) {}

  private final Root root;
  private final long key;
  private final int size;
  private final Runnable onComplete;
  private final boolean hasRelays;

  /** Null until a rank is counted or excused, which for most steps is at their very end. */
  private @Nullable CountedReports reports;

  /** The reports that are counted, but neither stored nor confirmed yet. */
  private List<Owed> owed = List.of();

  private Timer linger = Timer.NONE;
  private @Nullable Runnable store;
  private BooleanSupplier orderFollows = () -> false;
  private boolean over;

  Gather(Root root, long key, int size, Runnable onComplete) {
    this.root = root;
    this.key = key;
    this.size = size;
    this.onComplete = onComplete;
    this.hasRelays = Position.spanBelowController(size, root.settings.width()) > 1;
  }

  int size() {
    return size;
  }

  /** Returns whether all these ranks are counted now, which a partial overlap prevents. */
  boolean count(Runs ranks, Totals report) {
    return reports().count(ranks, report);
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
    if (owed.isEmpty()) {
      owed = new ArrayList<>(1);
      if (!reports().settled.isFull()) {
        linger = root.timers.after(root.settings.linger(), this::confirmOwed);
      }
    }
    owed.add(new Owed(node, ranks.copy()));
  }

  private void confirmOwed() {
    linger.cancel();
    if (store != null && !owed.isEmpty()) {
      store.run();
      TreeWriter by = over && orderFollows.getAsBoolean() ? root.unhurried : root.writer;
      owed.forEach(report -> root.confirm(by, key, report.node, report.ranks));
      owed = List.of();
    }
  }

  void finishIfSettled() {
    if (!over && reports().settled.isFull()) {
      cancel();
      onComplete.run();
    }
  }

  /**
   * Stops waiting for this rank. If it was the last, the callback runs before this returns. Its
   * report still counts if it arrives before the others have.
   */
  public void excuse(int rank) {
    reports().settled.add(rank);
    finishIfSettled();
  }

  /** Stops counting; the callback will not run. */
  public void cancel() {
    if (!over) {
      over = true;
      confirmOwed();
      root.gathers.remove(key);
      if (reports != null) {
        reports.forgetParts();
      }
    }
  }

  /** The ranks still waited for, ascending. */
  public int[] missing() {
    return peek().settled.absent();
  }

  /** The merged reports of the ranks counted so far. */
  public StepResult total() {
    return reports == null ? StepResult.ZERO : reports.total.toResult();
  }

  /** Sets the action that has the {@link #progress} stored before any more frames are sent. */
  public void storeWith(Runnable action) {
    store = action;
  }

  /**
   * Lets the last stored reports' confirmations wait for the nodes' next order, if one is still to
   * come by then. A node is not released until it has them.
   */
  public void confirmWithNextOrderIf(BooleanSupplier condition) {
    orderFollows = condition;
  }

  /** What has to be stored, since nodes forget a result that was confirmed. */
  public Progress progress() {
    return peek().progress();
  }

  /** Goes on from an earlier controller's progress. Call it before any report. */
  public void restore(Progress progress) {
    if (progress.missing().length < size) {
      reports().restore(progress);
    }
  }

  private CountedReports reports() {
    if (reports == null) {
      reports = peek();
    }
    return reports;
  }

  /** For reading, which must not make a step that merely runs any larger. */
  private CountedReports peek() {
    return reports != null ? reports : new CountedReports(size, hasRelays);
  }
}
