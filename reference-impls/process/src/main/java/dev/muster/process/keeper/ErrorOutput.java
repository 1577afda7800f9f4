package dev.muster.process.keeper;

import static dev.muster.process.linux.Fds.O_APPEND;
import static dev.muster.process.linux.Fds.O_NONBLOCK;
import static dev.muster.process.linux.Fds.O_WRONLY;

import dev.muster.api.Redirect;
import dev.muster.process.launch.Launch;
import dev.muster.process.linux.Fds;
import dev.muster.process.linux.OsException;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The standard error of a launch's first task. A file is opened again for each line, since few jobs
 * ever get one, and a descriptor for each would halve the jobs that a keeper can hold.
 */
record ErrorOutput(Optional<String> directory, Redirect target) {
  private static final Logger LOG = LoggerFactory.getLogger(ErrorOutput.class);
  private static final int STANDARD_ERROR = 2;

  static ErrorOutput of(Launch launch) {
    return new ErrorOutput(
        launch.directory(),
        launch.tasks().isEmpty() ? Redirect.discard() : launch.tasks().get(0).error());
  }

  /** Appends a line if it can. It may block. */
  void println(String line) {
    try {
      switch (target.kind()) {
        case INHERIT -> Fds.write(STANDARD_ERROR, line + "\n");
        case FILE, APPEND -> append(line + "\n");
        case DISCARD, STREAM -> {}
      }
    } catch (OsException e) {
      LOG.debug("Cannot tell a job why it is being stopped: {}", e.text());
    }
  }

  private void append(String text) {
    String path = target.path();
    int fd =
        Fds.open(
            Fds.CURRENT_DIRECTORY,
            path.startsWith("/") ? path : directory.orElse(".") + "/" + path,
            O_WRONLY | O_APPEND | O_NONBLOCK);
    try {
      Fds.write(fd, text);
    } finally {
      Fds.close(fd);
    }
  }
}
