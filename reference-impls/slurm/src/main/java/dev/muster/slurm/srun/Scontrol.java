package dev.muster.slurm.srun;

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

  private final Path directory;
  private final FileChannel bell;
  private final Thread listener = new Thread(this::listen, "muster-scontrol");
  private final Map<String, HoldRequests> runs = new ConcurrentHashMap<>();
  private final AtomicLong lastRun = new AtomicLong();

  private Scontrol(Path directory) throws IOException {
    this.directory = directory;
    ClientFiles.install(directory, "scontrol", ClientFiles.resource("scontrol.sh"));
    Fifos.create(directory, "bell");
    bell = Fifos.openBothEnds(directory.resolve("bell"));
  }

  /** Makes a directory that only its owner can enter, and listens there. */
  public static Scontrol start(Path parent) throws IOException {
    Path directory = Files.createTempDirectory(parent, "muster-hooks-");
    try {
      Scontrol scontrol = new Scontrol(directory);
      scontrol.listener.setDaemon(true);
      scontrol.listener.start();
      return scontrol;
    } catch (IOException e) {
      ClientFiles.deleteTree(directory);
      throw e;
    }
  }

  /** Runs a hook, and passes on all that its scripts have asked for before it counts as done. */
  public CompletionStage<?> serve(
      HookRequest request, Map<String, String> variables, Function<Map<String, String>, Hook> hook)
      throws Exception {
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

  private void listen() {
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
  public void close() {
    try {
      bell.close();
      ClientFiles.deleteTree(directory);
    } catch (IOException e) {
      LOG.warn("Cannot remove " + directory, e);
    }
  }
}
