package dev.muster.spi.proctrack;

import dev.muster.api.ExitStatus;
import org.jspecify.annotations.Nullable;

/** Tasks could not be started. Says whose fault that is, which decides what happens next. */
public final class StartException extends RuntimeException {
  private static final long serialVersionUID = 1;
  private static final int NOT_FOUND = 127;
  private static final int CANNOT_RUN = 126;

  private final boolean nodeFault;
  private final boolean drains;
  private final int exitCode;
  private final boolean partway;

  private StartException(String message, boolean nodeFault, int exitCode) {
    this(message, nodeFault, nodeFault, exitCode, false);
  }

  private StartException(
      @Nullable String message, boolean nodeFault, boolean drains, int exitCode, boolean partway) {
    super(message);
    this.nodeFault = nodeFault;
    this.drains = drains;
    this.exitCode = exitCode;
    this.partway = partway;
  }

  /** The program does not exist. The step fails with exit code 127. */
  public static StartException notFound(String message) {
    return new StartException(message, false, NOT_FOUND);
  }

  /** The request is wrong in another way, such as its directory. The step fails with code 126. */
  public static StartException jobFault(String message) {
    return new StartException(message, false, CANNOT_RUN);
  }

  /** Any job would have failed here. The node is drained and the job is requeued. */
  public static StartException nodeFault(String message) {
    return new StartException(message, true, CANNOT_RUN);
  }

  /**
   * The job is not to blame, but the next start here may well work, or a user may have caused this
   * one to fail. The job is requeued, as often as its limit allows, and the node stays in service.
   */
  public static StartException passingFault(String message) {
    return new StartException(message, true, false, CANNOT_RUN, false);
  }

  /** The same failure, of a start in which some task has run or may have. */
  public StartException partway() {
    return new StartException(getMessage(), nodeFault, drains, exitCode, true);
  }

  /** Whether some task has run or may have. If not, the user is told that none was started. */
  public boolean isPartway() {
    return partway;
  }

  /** Whether the node is to be drained. */
  public boolean drainsNode() {
    return drains;
  }

  /** Whether the node is to blame. */
  public boolean isNodeFault() {
    return nodeFault;
  }

  /** The status that the tasks are given. */
  public ExitStatus exitStatus() {
    return ExitStatus.exited(exitCode);
  }
}
