package dev.muster.slurm.srun;

import dev.muster.api.OsText;
import dev.muster.api.spi.HookRequest;
import dev.muster.slurm.text.NulSeparated;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The file in which the scripts of one run of a hook ask for holds. A NUL ends each request: a
 * reason to drain, or nothing to resume. The first request makes the file.
 */
final class HoldRequests {
  private static final Logger LOG = LoggerFactory.getLogger(HoldRequests.class);

  /** Far more than the client writes for one request. */
  private static final int CHUNK = 64 << 10;

  private final Path file;
  private final HookRequest hook;
  private String script;
  private long handled;

  HoldRequests(Path file, HookRequest hook) {
    this.file = file;
    this.hook = hook;
    this.script = hook.point().name();
  }

  /** Another script is about to start, so all that the file holds is from the one before. */
  synchronized void nowFrom(String next) {
    catchUp();
    script = next;
  }

  synchronized void catchUp() {
    try {
      for (List<String> requests = unhandled(); !requests.isEmpty(); requests = unhandled()) {
        requests.forEach(this::handle);
      }
    } catch (NoSuchFileException e) {
      // Nothing has been asked for.
    } catch (IOException e) {
      LOG.warn("Cannot read what " + script + " asked of scontrol", e);
    }
  }

  synchronized void end() {
    catchUp();
    try {
      Files.deleteIfExists(file);
    } catch (IOException e) {
      LOG.warn("Cannot remove " + file, e);
    }
  }

  private List<String> unhandled() throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      in.skipNBytes(handled);
      return NulSeparated.split(in.readNBytes(CHUNK));
    }
  }

  private void handle(String reason) {
    handled += OsText.encode(reason).length + 1;
    if (reason.isEmpty()) {
      hook.undrain(script);
    } else {
      hook.drain(script, reason);
    }
  }
}
