package dev.muster.core.controller.count;

import dev.muster.api.SchedulerException;
import java.util.function.IntSupplier;

/**
 * Keeps the controller within its heap, by adding up the {@link Weights} of what it holds. Unlike
 * the collector's figures, that sum is the same on every run and after a restart.
 *
 * <p>Work that only waits is refused first, so that what was accepted still has room to start.
 */
public final class MemoryBudget {
  /** What a job's memory is used for. */
  public enum Use {
    WAITING,
    RUNNING,
    /** It waits for another attempt, and has grown by the history of those before. */
    REQUEUED,
    ENDED
  }

  /** This is kept for classes, the event log, and the transport's and the store's buffers. */
  private static final long BASE = 32 << 20;

  // Percentages of the budget.
  private static final int MOST_TO_WAIT = 70;
  private static final int MOST_TO_START = 90;
  private static final int RUNNING_BESIDE_WAITING = 18;
  private static final int MOST_TO_KEEP_ENDED = 80;
  private static final int MOST_TO_TAKE_RESULTS = 85;
  private static final int LEAST_FOR_ENDED = 10;
  private static final int LEAST_FOR_REQUEUED = 10;
  private static final int MOST_FOR_ONE_JOB = 10;
  private static final int MOST_FOR_SETTINGS = 2;
  private static final int MOST_FOR_WAITING_PARTS = 5;

  /** Those that are in memory are in the journal too, so this bounds what a restart reads. */
  private static final long MAX_WAITING_PARTS = 48 << 20;

  private final long heap;
  private final long percent;
  private final IntSupplier nodes;
  private long waiting;
  private long running;
  private long requeued;
  private long ended;

  /** The part of what is running that is results, as of jobs behind a slow epilog. */
  private long unfinishedResults;

  /** A quarter of the heap is left to the collector, to a restart and to requests under way. */
  public MemoryBudget(long heap, IntSupplier nodes) {
    this.heap = heap;
    this.percent = Math.max(heap / 4, (heap - BASE) / 4 * 3) / 100;
    this.nodes = nodes;
  }

  public void add(Use use, long bytes) {
    switch (use) {
      case WAITING -> waiting += bytes;
      case RUNNING -> running += bytes;
      case REQUEUED -> requeued += bytes;
      case ENDED -> ended += bytes;
    }
  }

  public void addUnfinishedResults(long bytes) {
    unfinishedResults += bytes;
  }

  /**
   * Refuses a job, unless there is room for so many bytes. The room that is kept for jobs to start
   * is there for those that run already too, all but a margin.
   */
  public void checkRoomForJob(long bytes) {
    check(bytes, MOST_TO_WAIT * percent + Math.min(running, RUNNING_BESIDE_WAITING * percent));
  }

  /** Whether there would be room for a job of so many bytes, if there were no other. */
  public boolean couldHold(long bytes) {
    return (long) Weights.NODE * nodes.getAsInt() + bytes <= MOST_TO_WAIT * percent;
  }

  /** Refuses a further step. A job whose steps are many already gets no more than a submission. */
  public void checkRoomForStep(long bytes, long heldByItsJob) {
    check(bytes, (heldByItsJob > MOST_FOR_ONE_JOB * percent ? MOST_TO_WAIT : 100) * percent);
  }

  /** Running jobs have a part of their own, even if a larger heap had accepted the queue. */
  public boolean hasRoomToStart() {
    return unfinished() < MOST_TO_START * percent
        || running <= (MOST_TO_START - MOST_TO_WAIT) * percent;
  }

  /** While this holds, no job begins its first attempt, and one that is requeued sheds history. */
  public boolean hasTooManyRequeued() {
    return requeued > LEAST_FOR_REQUEUED * percent && unfinished() >= MOST_TO_START * percent;
  }

  public boolean hasTooManyEnded() {
    return ended > LEAST_FOR_ENDED * percent && unfinished() + ended > MOST_TO_KEEP_ENDED * percent;
  }

  /** These leave only as their nodes release their jobs. */
  public boolean hasTooManyUnfinishedResults() {
    return unfinishedResults > LEAST_FOR_ENDED * percent
        && unfinished() + ended > MOST_TO_TAKE_RESULTS * percent;
  }

  /** Ended jobs can keep any result out, since they leave with no further word from any node. */
  public boolean hasRoomForResults() {
    return !hasTooManyEnded() || unfinished() + ended <= MOST_TO_TAKE_RESULTS * percent;
  }

  /** Beyond this, the environments, scripts and inputs of waiting jobs stay in a store that can. */
  public long roomForWaitingParts() {
    return Math.min(MOST_FOR_WAITING_PARTS * percent, MAX_WAITING_PARTS);
  }

  /** Whether parts of this weight fit into what is left when the last job is allowed to start. */
  public boolean couldLoadAtAnyStart(long bytes) {
    return bytes <= (100 - MOST_TO_START) * percent;
  }

  /** For those of such jobs that are about to start. */
  public long roomToReadAhead() {
    return roomForWaitingParts() / 4;
  }

  /** Beyond this, a job with new settings keeps them to itself. */
  public long roomForSettings() {
    return MOST_FOR_SETTINGS * percent;
  }

  public String describeFull() {
    return "the controller's memory, a heap of " + (heap >> 20) + " MiB, is full";
  }

  private void check(long bytes, long most) {
    long wanted = unfinished() + bytes;
    if (wanted > most || wanted + ended > most + 2 * LEAST_FOR_ENDED * percent) {
      throw new SchedulerException(
          SchedulerException.Code.LIMIT,
          describeFull()
              + ". Try again when jobs have ended, submit like jobs as one array,"
              + " or give the controller a larger heap");
    }
  }

  private long unfinished() {
    return (long) Weights.NODE * nodes.getAsInt() + waiting + running + requeued;
  }
}
