package dev.muster.slurm.srun;

import static java.util.Objects.requireNonNull;

import dev.muster.api.spi.Hook;
import dev.muster.api.spi.HookRequest;
import dev.muster.slurm.text.OsPaths;
import java.io.IOException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Serves the {@code scontrol} of hooks. The client appends its request to its run's file, and
 * writes that file's name to a FIFO. It waits for no answer, so it cannot hang on a dead agent.
 */
public final class Scontrol implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Scontrol.class);

  private final Path parent;
  private final Map<String, HoldRequests> runs = new ConcurrentHashMap<>();
  private final AtomicLong lastRun = new AtomicLong();
  private Desk desk;
  private boolean closed;

  /** A directory that only its owner can enter, with the client and the FIFO. */
  private record Desk(Path directory, FileChannel bell) {
    boolean isWhole() {
      return Files.exists(directory.resolve("bin/scontrol"))
          && Files.exists(directory.resolve("bell"));
    }

    void close() {
      try {
        bell.close();
        ClientFiles.deleteTree(directory);
      } catch (IOException e) {
        LOG.warn("Cannot remove " + directory, e);
      }
    }
  }

  private Scontrol(Path parent) throws IOException {
    this.parent = parent;
    desk = open();
  }

  /** Makes a directory in this one, and listens there. */
  public static Scontrol start(Path parent) throws IOException {
    return new Scontrol(parent);
  }

  private Desk open() throws IOException {
    if (Files.notExists(parent)) {
      Files.createDirectories(requireNonNull(parent.getParent()));
      Files.createDirectories(parent, ClientFiles.PRIVATE_DIRECTORY);
    }
    Path directory = Files.createTempDirectory(parent, "muster-hooks-");
    try {
      ClientFiles.install(directory, "scontrol", ClientFiles.resource("scontrol.sh"));
      Fifos.create(directory, "bell");
      FileChannel bell = Fifos.openBothEnds(directory.resolve("bell"));
      Thread listener = new Thread(() -> listen(bell), "muster-scontrol");
      listener.setDaemon(true);
      listener.start();
      return new Desk(directory, bell);
    } catch (IOException e) {
      ClientFiles.deleteTree(directory);
      throw e;
    }
  }

  /** If a cleaner has been there, a script would find another {@code scontrol} or none. */
  private synchronized Path wholeDirectory() throws IOException {
    if (!closed && !desk.isWhole()) {
      desk.close();
      desk = open();
    }
    return desk.directory;
  }

  /** Runs a hook, and passes on all that its scripts have asked for before it counts as done. */
  public CompletionStage<?> serve(
      HookRequest request, Map<String, String> variables, Function<Map<String, String>, Hook> hook)
      throws Exception {
    Path directory = wholeDirectory();
    String name = Long.toString(lastRun.incrementAndGet());
    Map<String, String> all = new HashMap<>(variables);
    all.put("MUSTER_HOOK", OsPaths.text(directory.resolve(name)));
    all.merge("PATH", OsPaths.text(directory.resolve("bin")), (path, bin) -> bin + ":" + path);
    HoldRequests requests = new HoldRequests(directory.resolve(name), request);
    Runnable end =
        () -> {
          runs.remove(name);
          requests.end();
        };
    runs.put(name, requests);
    try {
      return hook.apply(all)
          .run(request.observedBy(script -> requests.nowFrom(script.name())))
          .whenComplete((result, failure) -> end.run());
    } catch (Exception e) {
      end.run();
      throw e;
    }
  }

  private void listen(FileChannel bell) {
    try {
      Fifos.readLines(
          bell, name -> Optional.ofNullable(runs.get(name)).ifPresent(HoldRequests::catchUp));
    } catch (ClosedChannelException closed) {
      // That is how it is stopped.
    } catch (IOException e) {
      LOG.warn("scontrol now takes effect only when a script ends", e);
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    desk.close();
  }
}
