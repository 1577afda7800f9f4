package dev.muster.api;

/**
 * How far the tasks of a job array have got. Only Muster implements it, so methods may be added.
 */
public interface ArrayProgress {
  /**
   * The tasks that have yet to become jobs of their own, as a task does when it starts, is staged
   * on a node, or is held or changed by itself.
   */
  int waiting();

  /**
   * Their indexes in the notation of {@link JobArray}, cut short with "..." after 500,000
   * characters.
   */
  String waitingIndexes();

  /**
   * As {@link #waitingIndexes()}, for the tasks that were cancelled while they counted as {@link
   * #waiting()}. No listing has them, since they never became jobs of their own. They count as
   * {@link #failed()}.
   */
  default String cancelledIndexes() {
    return "";
  }

  /** The tasks that are jobs of their own and have not ended. */
  int active();

  /** The tasks that have COMPLETED. */
  int completed();

  /** The tasks that have ended in any other way, also by being cancelled. */
  int failed();
}
