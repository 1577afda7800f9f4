package dev.muster.slurm.srun;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.muster.slurm.text.OsPaths;
import java.io.IOException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Where one user's jobs ask for their directories, which most jobs never need. A knock is the name
 * of a directory, and gives no rights: a request still belongs to the job in whose directory it
 * arrives.
 *
 * <p>Each knock is answered with one byte, and each client reads one. That may be the answer to
 * another's knock, so a client looks for its directory and for a refusal, and else knocks again.
 * The answer to a client that has died is dropped at the next {@link #repair}.
 */
final class Door {
  /** Names the door of the job that a process belongs to. */
  static final String VARIABLE = "MUSTER_DOOR";

  private static final Logger LOG = LoggerFactory.getLogger(Door.class);
  private static final Duration IDLE = Duration.ofMinutes(1);

  /** An agent adopts its jobs one by one, so for this long an unknown one may still be its own. */
  private static final Duration ADOPTION = Duration.ofSeconds(10);

  private static final String KNOCKS = "knocks";
  private static final String ANSWERS = "answers";

  /** The file with the last name that was no job's. */
  private static final String REFUSED = "refused";

  private static final String PATIENCE = "patience";

  final String path;
  private final Home home;
  private final Optional<String> guest;
  private final long refusesFrom;
  private final Map<String, SrunService> jobs = new ConcurrentHashMap<>();
  private @Nullable FileChannel knocks;
  private @Nullable FileChannel answers;

  /** Whether a knock has been answered since the answers were opened, and none is being served. */
  private volatile boolean mayHaveStaleAnswers;

  private volatile long lastUsed = System.nanoTime();

  /** Only one thread at a time may open, repair or close it. */
  Door(Home home, Optional<String> guest) {
    this.home = home;
    this.guest = guest;
    path = OsPaths.text(home.door(guest));
    boolean inherited = Files.exists(home.door(guest));
    refusesFrom = lastUsed + (inherited ? ADOPTION.toNanos() : 0);
  }

  void add(SrunService job) {
    jobs.put(job.name, job);
  }

  void remove(SrunService job) {
    lastUsed = System.nanoTime();
    jobs.remove(job.name, job);
  }

  boolean hasJobs() {
    return !jobs.isEmpty();
  }

  boolean isIdle() {
    return !hasJobs() && System.nanoTime() - lastUsed > IDLE.toNanos();
  }

  /** Begins to listen, unless it does and its files are there. */
  void repair() throws IOException {
    boolean whole =
        List.of(KNOCKS, ANSWERS, PATIENCE).stream()
            .allMatch(name -> Files.exists(home.door(guest).resolve(name)));
    if (whole && knocks != null && knocks.isOpen()) {
      if (mayHaveStaleAnswers) {
        reopenAnswers();
      }
      return;
    }
    stop();
    home.make();
    JobDirectory directory =
        JobDirectory.takeOver(home.door(guest), guest).filter(unused -> whole).orElse(null);
    if (directory == null) {
      directory = JobDirectory.create(home.door(guest), guest);
      directory.makeFifos(List.of(KNOCKS, ANSWERS));
      directory.label();
    }
    directory.publish(REFUSED, "");
    directory.publish(PATIENCE, home.patienceWithAgent() + "\n");
    listen(directory);
  }

  private void listen(JobDirectory directory) throws IOException {
    // In this order, since a client that finds the answers open expects its knock to be heard.
    FileChannel heard = Fifos.openBothEnds(directory.resolve(KNOCKS));
    knocks = heard;
    reopenAnswers();
    Thread thread = new Thread(() -> serve(directory, heard), "muster-srun-door");
    thread.setDaemon(true);
    thread.start();
  }

  /**
   * A FIFO forgets its bytes only when its last end is closed, so this drops no answer that a
   * client may still read. One that sees the end meanwhile knocks again.
   */
  private synchronized void reopenAnswers() throws IOException {
    mayHaveStaleAnswers = false;
    try {
      closeAnswers();
      answers = Fifos.openBothEnds(home.door(guest).resolve(ANSWERS));
    } catch (IOException e) {
      stop();
      throw e;
    }
  }

  private synchronized void closeAnswers() throws IOException {
    if (answers != null) {
      answers.close();
    }
  }

  private void answer() throws IOException {
    mayHaveStaleAnswers = true;
    try {
      Fifos.write(answers(), UTF_8.encode("\n"));
    } catch (ClosedChannelException reopenedOrStopped) {
      Fifos.write(answers(), UTF_8.encode("\n"));
    }
  }

  private synchronized FileChannel answers() {
    return requireNonNull(answers);
  }

  private void serve(JobDirectory directory, FileChannel heard) {
    try (heard) {
      Fifos.readLines(
          heard,
          name -> {
            mayHaveStaleAnswers = false;
            SrunService job = jobs.get(name);
            if (job != null) {
              job.onKnock();
            } else if (System.nanoTime() - refusesFrom >= 0) {
              directory.publish(REFUSED, name + "\n");
            }
            answer();
          });
    } catch (ClosedChannelException e) {
      // That is how it is stopped.
    } catch (IOException e) {
      LOG.warn("Nobody answers in {} until it is repaired: {}", path, e.toString());
    }
  }

  /** Leaves the files, at which clients wait for the next agent. */
  void stop() throws IOException {
    try (FileChannel heard = knocks) {
      closeAnswers();
    }
  }

  void close() throws IOException {
    stop();
    ClientFiles.deleteTree(home.door(guest));
  }
}
