package dev.muster.slurm.srun;

import dev.muster.api.Scheduler;
import dev.muster.api.spi.JobContext;
import dev.muster.api.spi.TaskDraft;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Serves the {@code srun} calls of one job on one node. Whatever arrives in this service's
 * directory is a step of this job: a request cannot name another.
 */
public final class SrunService {
  private static final System.Logger LOG = System.getLogger(SrunService.class.getName());
  private static final Duration STOP_TIMEOUT = Duration.ofSeconds(10);
  private static final Pattern MORE = Pattern.compile("more (\\d{1,9})");
  private static final Pattern CALL = Pattern.compile("(\\d{1,9}) ([0-9a-f-]+)");
  private static final String REQUESTS = "requests";

  /** The file that gives clients the number of the latest service. */
  private static final String SERVICE = "service";

  /** Nothing is ever written to this FIFO: clients see its end when the service is gone. */
  private final String alive;

  private final long number = ThreadLocalRandom.current().nextLong(Long.MAX_VALUE);
  private final Home home;
  private final JobContext job;
  private final JobSteps steps;
  private final ExecutorService threads;
  private final List<Closeable> channels = new CopyOnWriteArrayList<>();
  private @Nullable JobDirectory directory;
  private @Nullable Slots slots;
  private boolean listening;

  /** A service that starts with its first task. */
  public SrunService(Home home, JobContext job, CompletableFuture<Scheduler> scheduler) {
    this.home = home;
    this.job = job;
    alive = "alive." + number;
    steps = new JobSteps(job, scheduler, home.patience());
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

  /** Gives the job a script for as long as it is on this node, and says where. */
  public String keep(String name, byte[] script) throws IOException {
    return open().keep(name, script);
  }

  /** Serves the tasks that an earlier agent started, and the calls that it left unfinished. */
  public void takeOver() throws IOException {
    open();
  }

  /** Stops serving. Steps go on, and their {@code srun}s wait for the next service. */
  public synchronized void leave() {
    steps.leave();
    stop();
  }

  /** Cancels the steps that are left, and removes the directory. */
  public synchronized void close() throws IOException {
    stop();
    if (directory != null) {
      List<String> names = new ArrayList<>(List.of(REQUESTS, SERVICE, alive));
      names.addAll(slots == null ? List.of() : slots.allNames());
      directory.delete(names);
    }
  }

  private synchronized JobDirectory open() throws IOException {
    if (threads.isShutdown()) {
      throw new IllegalStateException("job " + job.id() + " has left " + job.node().name());
    }
    if (directory == null) {
      directory = JobDirectory.open(home, job);
    }
    if (!listening) {
      try {
        start(directory);
        listening = true;
      } catch (IOException e) {
        stopListening();
        throw e;
      }
    }
    return directory;
  }

  private void start(JobDirectory at) throws IOException {
    Slots pool = new Slots(at, number);
    slots = pool;
    List<String> fifos = new ArrayList<>(List.of(alive, pool.firstGate()));
    if (at.read(SERVICE).isEmpty() || !Files.exists(at.resolve(REQUESTS))) {
      fifos.add(REQUESTS);
    }
    at.makeFifos(fifos);
    channels.add(pool);
    pool.openGate();
    channels.add(Fifos.openBothEnds(at.resolve(alive)));
    FileChannel requests = Fifos.openBothEnds(at.resolve(REQUESTS));
    channels.add(requests);
    for (Slot slot : pool.inherited()) {
      admit(pool, slot.number(), slot.token(), true);
    }
    at.publish(SERVICE, number + "\n");
    threads.execute(() -> listen(requests, pool, at));
  }

  private void stop() {
    threads.shutdownNow();
    stopListening();
    try {
      if (!threads.awaitTermination(STOP_TIMEOUT.toSeconds(), TimeUnit.SECONDS)) {
        LOG.log(System.Logger.Level.WARNING, "srun threads of job {0} have not ended", job.id());
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void stopListening() {
    for (Closeable channel : channels) {
      try {
        channel.close();
      } catch (IOException e) {
        LOG.log(System.Logger.Level.WARNING, "Cannot close a FIFO of job " + job.id(), e);
      }
    }
  }

  /** Tells every client that has not been served, now or later. It needs no file descriptor. */
  private void giveUp(JobDirectory at, IOException cause) {
    LOG.log(System.Logger.Level.WARNING, "Job {0} loses srun: {1}", job.id(), cause.toString());
    try {
      Files.deleteIfExists(at.resolve(REQUESTS));
    } catch (IOException e) {
      LOG.log(System.Logger.Level.WARNING, "Cannot remove a FIFO of job " + job.id(), e);
    }
    stopListening();
  }

  private void listen(FileChannel requests, Slots pool, JobDirectory at) {
    try {
      Fifos.readLines(
          requests,
          line -> {
            Matcher more = MORE.matcher(line);
            Matcher call = CALL.matcher(line);
            if (more.matches()) {
              pool.growFrom(Integer.parseInt(more.group(1)));
            } else if (call.matches()) {
              admit(pool, Integer.parseInt(call.group(1)), call.group(2), false);
            }
          });
    } catch (RejectedExecutionException e) {
      // The service is closing.
    } catch (IOException e) {
      if (!threads.isShutdown()) {
        giveUp(at, e);
      }
    }
  }

  private void admit(Slots pool, int slot, String token, boolean inherited) throws IOException {
    pool.take(slot, token)
        .ifPresent(taken -> threads.execute(() -> serve(pool, taken, token, inherited)));
  }

  private void serve(Slots pool, Slot slot, String token, boolean inherited) {
    try {
      boolean tidy;
      try (Client client = new Client(slot, number)) {
        // The token is random, and the same for every service that this srun meets.
        String key = "srun " + token.replaceAll("[^0-9a-f-]", "");
        tidy =
            new Session(client, steps, new Session.Setting(key, inherited, home.durable()), threads)
                .run();
      } catch (NoSuchFileException e) {
        tidy = false; // An earlier service died while it was rebuilding the slot.
      }
      pool.giveBack(slot, tidy);
    } catch (InterruptedException | RejectedExecutionException | ClosedChannelException e) {
      // The service is closing, which the client learns from its closed FIFOs.
    } catch (IOException e) {
      if (!threads.isShutdown()) {
        giveUp(slot.directory(), e);
      }
    }
  }
}
