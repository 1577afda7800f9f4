package dev.muster.spi.proctrack;

import dev.muster.api.ExitStatus;

/** Tasks could not be started. Says whose fault that is, which decides what happens next. */
public final class StartException extends RuntimeException {
  private static final long serialVersionUID = 1;
  private static final int NOT_FOUND = 127;
  private static final int CANNOT_RUN = 126;

  private final boolean nodeFault;
  private final int exitCode;

  private StartException(String message, boolean nodeFault, int exitCode) {
    super(message);
    this.nodeFault = nodeFault;
    this.exitCode = exitCode;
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

  /** Whether the node is to blame. */
  public boolean isNodeFault() {
    return nodeFault;
  }

  /** The status that the tasks are given. */
  public ExitStatus exitStatus() {
    return ExitStatus.exited(exitCode);
  }
}
