package dev.muster.local.function;

import static java.util.Objects.requireNonNull;

import dev.muster.api.Channel;
import dev.muster.api.Redirect;
import dev.muster.api.spi.StepContext;
import dev.muster.process.launch.FileErrors;
import dev.muster.process.launch.OutputFile;
import dev.muster.process.launch.ProcessSettings;
import dev.muster.spi.proctrack.StartException;
import dev.muster.spi.proctrack.StartRequest;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sends the results of one request's functions where their standard output was told to go. */
final class Results implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Results.class);
  private static final int CHUNK_BYTES = 64 << 10;

  private final StartRequest request;

  /** Streams, not channels: the interrupt of one task would close a channel for all. */
  private Map<Redirect, OutputStream> files = Map.of();

  private Results(StartRequest request) {
    this.request = request;
  }

  static boolean hasFiles(StartRequest request) {
    for (StartRequest.Task task : request.tasks()) {
      if (!task.output().path().isEmpty() || !task.error().path().isEmpty()) {
        return true;
      }
    }
    return false;
  }

  /** Opens the output files, or throws {@link StartException}. */
  static Results open(StartRequest request) {
    Results results = new Results(request);
    for (StartRequest.Task task : request.tasks()) {
      results.openIfFile(task.output());
      results.openIfFile(task.error());
    }
    return results;
  }

  private void openIfFile(Redirect redirect) {
    if (redirect.path().isEmpty() || files.containsKey(redirect)) {
      return;
    }
    StepContext step = request.step();
    try {
      Path file = Path.of(step.spec().directory().orElse("")).resolve(redirect.path());
      if (FileErrors.isFifo(file)) {
        throw new IOException(file + " (a function cannot write to a FIFO)");
      }
      if (OutputFile.prepare(
          step.spec().directory(),
          redirect,
          step.job().earlierOutputSuffix(),
          OutputFile.umask(ProcessSettings.of(step.spec())))) {
        new FileOutputStream(file.toFile()).close();
      }
      files = files.isEmpty() ? new HashMap<>() : files;
      files.put(redirect, new FileOutputStream(file.toFile(), true));
    } catch (StartException e) {
      close();
      throw e;
    } catch (IOException | InvalidPathException e) {
      close();
      throw StartException.jobFault("cannot open the output file " + e.getMessage());
    }
  }

  /** Blocks, as a process would, while a stream's reader is behind. */
  void write(StartRequest.Task task, byte[] result, BooleanSupplier killed)
      throws IOException, InterruptedException, ExecutionException {
    switch (task.output().kind()) {
      case DISCARD -> {}
      case INHERIT -> {
        System.out.write(result);
        System.out.flush();
      }
      case FILE, APPEND -> requireNonNull(files.get(task.output())).write(result);
      case STREAM -> {
        for (int from = 0; from < result.length && !killed.getAsBoolean(); ) {
          int to = from + Math.min(CHUNK_BYTES, result.length - from);
          byte[] chunk = Arrays.copyOfRange(result, from, to);
          CompletionStage<Void> room =
              request.listener().output(task.rank(), Channel.STDOUT, chunk);
          if (to < result.length) {
            room.toCompletableFuture().get();
          }
          from = to;
        }
      }
    }
  }

  @Override
  public void close() {
    files.forEach(
        (redirect, file) -> {
          try {
            file.close();
          } catch (IOException e) {
            LOG.warn("Cannot close {}: {}", redirect.path(), e.toString());
          }
        });
  }
}
