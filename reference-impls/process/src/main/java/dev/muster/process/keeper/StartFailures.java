package dev.muster.process.keeper;

import dev.muster.process.launch.Command;
import dev.muster.process.linux.OsException;
import dev.muster.spi.proctrack.StartException;

/** Decides who is to blame when a system call keeps a task from starting. */
final class StartFailures {
  private StartFailures() {}

  /** Blames the job for a failure with something that it named, unless resources ran out. */
  static StartException of(String message, OsException cause) {
    return cause.isExhaustion()
        ? StartException.nodeFault(message)
        : StartException.jobFault(message);
  }

  static StartException cannotRun(Command command, OsException cause) {
    String message = command.cannotRun(cause.text());
    return cause.errno() == OsException.ENOENT
        ? StartException.notFound(message)
        : of(message, cause);
  }
}
