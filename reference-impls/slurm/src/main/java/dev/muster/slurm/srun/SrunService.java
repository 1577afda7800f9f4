package dev.muster.slurm.srun;

import dev.muster.api.Scheduler;
import dev.muster.api.StepId;
import dev.muster.api.spi.JobContext;
import dev.muster.api.spi.TaskDraft;
import dev.muster.slurm.text.OsPaths;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Serves the calls of one job on one node. Whatever arrives in this service's directory is from
 * this job: a request cannot claim to be another's. The directory is made when the job first knocks
 * at its {@link Door}.
 */
public final class SrunService {
  private static final Logger LOG = LoggerFactory.getLogger(SrunService.class);

  private enum Use {
    /** It has no files, and so no lock is needed to end it. */
    UNUSED,
    USED,
    ENDED
  }

  /** That of its directory. */
  final String name;

  private final AtomicReference<Use> use = new AtomicReference<>(Use.UNUSED);
  private final Optional<String> guest;
  private final Path path;
  private volatile @Nullable Door door;
  private volatile @Nullable TaskPaths paths;
  private final Receptions receptions;
  private final JobSteps steps;
  private @Nullable Reception reception;

  /** Those whose directory was removed, and which may still be serving a call. */
  private final List<Reception> replaced = new ArrayList<>();

  /** A service that starts with its first task. It may block, to look up the job's user. */
  public SrunService(Receptions receptions, JobContext job, CompletableFuture<Scheduler> scheduler)
      throws IOException {
    this.receptions = receptions;
    steps = new JobSteps(job, scheduler, receptions.home.patience());
    guest = receptions.home.guest(job);
    name = receptions.home.nameFor(Home.Attempt.of(job));
    path = receptions.home.path().resolve(name);
  }

  /** Lets a task call {@code srun}. */
  public void offerTo(TaskDraft task) throws IOException {
    paths().addTo(task);
    if (task.mayBeConfined()) {
      open(); // A sandbox must mount the directory, for srun to write there.
    }
  }

  /** Lets a command with this environment call {@code srun}. */
  public void offerTo(Map<String, String> environment) throws IOException {
    paths().addTo(environment);
  }

  /**
   * Gives a step a script for as long as its job is on this node, and says where. That of the batch
   * step needs no directory, unless a sandbox has had one made and sees nothing else.
   */
  public synchronized String keep(StepId step, byte[] script) throws IOException {
    if (!step.isBatch() || reception != null) {
      return open().keep("script." + step.name(), script);
    }
    if (!markUsed()) {
      throw hasLeft();
    }
    receptions.home.make();
    return JobDirectory.keep(Home.scriptBeside(path), guest, script);
  }

  /**
   * Serves the tasks that an earlier agent started.
   *
   * @param hasFiles whether that agent has left a script, or a directory with perhaps unfinished
   *     calls
   */
  public void takeOver(boolean hasFiles) throws IOException {
    enter();
    if (hasFiles && markUsed() && Files.exists(path)) {
      open();
    }
  }

  /** Ends a service that has no files, without blocking. False if it has any. */
  public boolean tryClose() {
    boolean unused = use.compareAndSet(Use.UNUSED, Use.ENDED);
    if (unused) {
      leaveDoor();
    }
    return unused;
  }

  /** Stops serving. Steps go on, and their {@code srun}s wait for the next service. */
  public synchronized void leave() {
    use.set(Use.ENDED);
    steps.leave();
    replaced.forEach(Reception::stop);
    if (reception != null) {
      reception.stop();
    }
  }

  /** Cancels the steps that are left, and takes the directory away. */
  public synchronized void close() throws IOException {
    use.set(Use.ENDED);
    leaveDoor();
    receptions.watch.remove(this);
    replaced.forEach(Reception::stop);
    Reception last = reception;
    reception = null;
    if (last != null) {
      last.close();
    } else {
      ClientFiles.deleteTree(path); // An attempt to make it may have failed halfway.
    }
    Files.deleteIfExists(Home.scriptBeside(path));
  }

  void onKnock() {
    try {
      if (markUsed()) {
        repair();
        open();
      }
    } catch (IOException e) {
      LOG.warn("Cannot make the directory of job {}: {}", steps.job.id(), e.toString());
    } catch (IllegalStateException e) {
      // The job has just ended, so the next knock is refused.
    }
  }

  /** Makes the directory again if something has removed it, or a part of it. */
  synchronized void repair() {
    try {
      if (use.get() == Use.USED && reception != null) {
        if (reception.isDamaged("bin/scontrol")) {
          Reception next = reception.replace();
          LOG.warn("Making the directory of job {} again, since files are gone", steps.job.id());
          replaced.removeIf(Reception::stopIfIdle);
          replaced.add(reception);
          reception = next;
        }
        listen(reception);
      }
    } catch (IOException e) {
      LOG.debug("Cannot make the directory of job {} again", steps.job.id(), e);
    }
  }

  private TaskPaths paths() throws IOException {
    Door entered = enter();
    TaskPaths known = paths;
    if (known == null) {
      known = new TaskPaths(OsPaths.text(path), entered.path, receptions.watch.fallbackPath);
      paths = known;
    }
    return known;
  }

  private Door enter() throws IOException {
    Door known = door;
    if (known == null) {
      known = receptions.watch.admit(this, guest);
      door = known;
    }
    if (use.get() == Use.ENDED) {
      leaveDoor();
      throw hasLeft();
    }
    return known;
  }

  private void leaveDoor() {
    Door known = door;
    if (known != null) {
      known.remove(this);
    }
  }

  /** False if it has ended. */
  private boolean markUsed() {
    return use.compareAndExchange(Use.UNUSED, Use.USED) != Use.ENDED;
  }

  private synchronized JobDirectory open() throws IOException {
    if (!markUsed()) {
      throw hasLeft();
    }
    if (reception == null) {
      JobDirectory directory = JobDirectory.open(receptions.home, path, guest);
      reception = new Reception(receptions, directory, new JobService(steps, receptions));
      receptions.watch.add(this);
    }
    listen(reception);
    return reception.directory;
  }

  private static void listen(Reception at) throws IOException {
    if (!at.isOpen()) {
      at.open();
      at.directory.showClient();
    }
  }

  private IllegalStateException hasLeft() {
    return new IllegalStateException(
        "job " + steps.job.id() + " has left " + steps.job.node().name());
  }
}
