package dev.muster.slurm.srun;

import dev.muster.api.Scheduler;
import dev.muster.api.spi.JobContext;
import dev.muster.api.spi.TaskDraft;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Serves the {@code srun} calls of one job on one node. Whatever arrives in this service's
 * directory is a step of this job: a request cannot name another.
 */
public final class SrunService implements Closeable {
  private static final System.Logger LOG = System.getLogger(SrunService.class.getName());
  private static final int MAX_CLIENTS = 4096;
  private static final Duration STOP_TIMEOUT = Duration.ofSeconds(10);
  private static final Pattern CLIENT_ID = Pattern.compile("[0-9]{1,18}");

  private final Path parent;
  private final JobContext job;
  private final CompletableFuture<Scheduler> scheduler;
  private final ExecutorService threads;
  private final Semaphore places = new Semaphore(MAX_CLIENTS);
  private final List<FileChannel> channels = new CopyOnWriteArrayList<>();
  private @Nullable JobDirectory directory;

  /** A service that starts with its first task, in a new directory under {@code parent}. */
  public SrunService(Path parent, JobContext job, CompletableFuture<Scheduler> scheduler) {
    this.parent = parent;
    this.job = job;
    this.scheduler = scheduler;
    String name = "muster-srun-" + job.id() + "-" + job.node().name();
    threads =
        Executors.newCachedThreadPool(
            task -> {
              Thread thread = new Thread(task, name);
              thread.setDaemon(true);
              return thread;
            });
  }

  /** Lets a task call {@code srun}. */
  public void offerTo(TaskDraft task) throws IOException {
    open().addToPath(task);
  }

  /** Lets a command with this environment call {@code srun}. */
  public void offerTo(Map<String, String> environment) throws IOException {
    open().addToPath(environment);
  }

  private synchronized JobDirectory open() throws IOException {
    if (threads.isShutdown()) {
      throw new IllegalStateException("job " + job.id() + " has left " + job.node().name());
    }
    if (directory == null) {
      JobDirectory created = JobDirectory.create(parent, job.id());
      directory = created;
      // Nothing is ever written to "alive": clients see its end when this service is gone.
      channels.add(Fifos.openBothEnds(created.resolve("alive")));
      try {
        FileChannel requests = Fifos.openBothEnds(created.resolve("requests"));
        channels.add(requests);
        threads.execute(() -> listen(requests, created));
      } catch (IOException e) {
        stopListening(); // A later task's srun would wait for a listener that never came.
        throw e;
      }
    }
    return directory;
  }

  @Override
  public synchronized void close() throws IOException {
    threads.shutdownNow();
    try {
      stopListening();
      if (!threads.awaitTermination(STOP_TIMEOUT.toSeconds(), TimeUnit.SECONDS)) {
        LOG.log(System.Logger.Level.WARNING, "srun threads of job {0} have not ended", job.id());
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      if (directory != null) {
        directory.delete();
      }
    }
  }

  /** Tells every client that has not been served, now or later, that the service is gone. */
  private void stopListening() {
    for (FileChannel channel : channels) {
      try {
        channel.close();
      } catch (IOException e) {
        LOG.log(System.Logger.Level.WARNING, "Cannot close a FIFO of job " + job.id(), e);
      }
    }
  }

  private void listen(FileChannel requests, JobDirectory from) {
    try {
      Fifos.readLines(
          requests,
          id -> {
            if (CLIENT_ID.matcher(id).matches()) {
              threads.execute(() -> serve(from, id));
            }
          });
    } catch (ClosedChannelException | RejectedExecutionException e) {
      // The service is closing.
    } catch (IOException e) {
      LOG.log(System.Logger.Level.WARNING, "The srun service of job " + job.id() + " failed", e);
    }
  }

  private void serve(JobDirectory from, String id) {
    boolean admitted = places.tryAcquire();
    try (Client client = new Client(from, id)) {
      if (admitted) {
        new Session(client, job, scheduler, threads).run();
      } else {
        client.exit(1, "error: the limit is " + MAX_CLIENTS + " sruns at once for a job and node");
      }
    } catch (InterruptedException | RejectedExecutionException | ClosedChannelException e) {
      // The service is closing, which the client learns from its closed FIFOs.
    } catch (Client.UnreachableException e) {
      stopListening(); // Nothing else that ends the client's wait works without a descriptor.
      LOG.log(System.Logger.Level.WARNING, "Job {0} loses srun: {1}", job.id(), e.getMessage());
    } catch (IOException e) {
      LOG.log(System.Logger.Level.WARNING, "Cannot serve an srun of job " + job.id(), e);
    } finally {
      if (admitted) {
        places.release();
      }
    }
  }
}
