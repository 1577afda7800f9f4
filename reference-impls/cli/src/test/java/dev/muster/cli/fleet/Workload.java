package dev.muster.cli.fleet;

import static dev.muster.api.SchedulerException.Code.OUTCOME_UNKNOWN;
import static dev.muster.api.SchedulerException.Code.UNAVAILABLE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Event;
import dev.muster.api.Job;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.Page;
import dev.muster.api.Scheduler;
import dev.muster.api.SchedulerException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * A steady flow of jobs that write down what they do, from a client that repeats what goes
 * unanswered. Afterwards their notes show whether any was lost, ran twice or got a false verdict.
 */
final class Workload {
  private final Scheduler scheduler;
  private final Path directory;
  private final Map<Integer, JobInfo> ended = new ConcurrentSkipListMap<>();
  private final Queue<Throwable> failures = new ConcurrentLinkedQueue<>();
  private final Set<Long> killedKeepers = new HashSet<>();
  private final Map<String, Integer> fates = new TreeMap<>();
  private int submitted;
  private int limit;

  Workload(Scheduler scheduler, Path directory) throws IOException {
    this.scheduler = scheduler;
    this.directory = Files.createDirectory(directory);
  }

  /** Keeps the cluster busy until it has submitted so many. */
  synchronized void start(int jobs, int atOnce) {
    limit = jobs;
    while (submitted < Math.min(limit, atOnce)) {
      submitNext();
    }
  }

  void awaitEnded(int count) throws Exception {
    for (int seen = ended.size(); seen < count; seen = ended.size()) {
      int before = seen;
      try {
        Commands.await("another job ends", () -> ended.size() > before || !failures.isEmpty());
      } catch (AssertionError stuck) {
        throw new AssertionError(
            "stuck after "
                + seen
                + " jobs: "
                + repeating(() -> scheduler.waits(Duration.ZERO)).get(1, TimeUnit.MINUTES),
            stuck);
      }
      assertThat(failures).isEmpty();
    }
  }

  int endedSoFar() {
    return ended.size();
  }

  /** Submits no more, waits for the rest, and judges. Returns the requeues, counted by cause. */
  Map<String, Integer> finish() throws Exception {
    Map<String, Integer> requeues = new TreeMap<>();
    int all;
    synchronized (this) {
      limit = submitted;
      all = submitted;
    }
    awaitEnded(all);
    List<String> notes = Files.readAllLines(directory.resolve("notes"));
    assertThat(notes).as("what was done twice within an attempt").doesNotHaveDuplicates();
    Map<Integer, List<String>> byNumber =
        notes.stream()
            .collect(Collectors.groupingBy(note -> Integer.valueOf(note.split(" ", 2)[0])));
    for (int number = 0; number < all; number++) {
      JobInfo job = ended.get(number);
      List<String> causes = requeuesOf(job);
      causes.forEach(cause -> requeues.merge(cause.replaceAll("\\d+", "N"), 1, Integer::sum));
      Path output = directory.resolve(job.id() + ".out");
      Testimony testimony =
          new Testimony(
              new Plan(number),
              job,
              byNumber.getOrDefault(number, List.of()),
              causes,
              Files.exists(output) ? Files.readString(output) : "",
              killedKeepers);
      fates.merge(testimony.check(), 1, Integer::sum);
    }
    assertThat(listed())
        .as("the controller's records")
        .containsAll(ended.values().stream().map(Workload::summary).toList());
    return requeues;
  }

  /** After {@link #finish}, how many jobs met each end. */
  Map<String, Integer> fates() {
    return fates;
  }

  /** Kills a keeper, and from now on accepts verdicts that blame it. */
  void kill(ProcessHandle keeper) {
    killedKeepers.add(keeper.pid());
    keeper.destroyForcibly();
  }

  private List<String> requeuesOf(JobInfo job) throws Exception {
    return job.restarts() == 0
        ? List.of()
        : repeating(() -> scheduler.why(job.id())).get().history().stream()
            .map(Event::message)
            .filter(message -> message.startsWith("requeued"))
            .toList();
  }

  private Set<String> listed() throws Exception {
    Set<String> jobs = new HashSet<>();
    for (Optional<JobQuery> next = Optional.of(JobQuery.all()); next.isPresent(); ) {
      JobQuery query = next.get();
      Page<JobInfo> page = repeating(() -> scheduler.jobs(query)).get();
      page.items().forEach(job -> jobs.add(summary(job)));
      next = page.next().map(query::after);
    }
    return jobs;
  }

  private static String summary(JobInfo job) {
    return job + " " + job.exitStatus() + " " + job.restarts();
  }

  private synchronized void submitNext() {
    if (submitted == limit) {
      return;
    }
    int number = submitted++;
    Plan plan = new Plan(number);
    JobSpec spec = plan.spec(directory);
    // Once it is confirmed it is only looked up, so that no second submission can hide a loss.
    var unused =
        repeating(() -> scheduler.submit(spec))
            .thenCompose(job -> cancelIfPlanned(plan, job.id()).thenApply(done -> job.id()))
            .thenCompose(id -> repeating(() -> scheduler.find(id).thenCompose(Job::completion)))
            .whenComplete(
                (job, failure) -> {
                  if (failure != null) {
                    failures.add(failure);
                  } else {
                    submitNext();
                    ended.put(number, job);
                  }
                });
  }

  /** Some are cancelled as they start, and some once they run. */
  private CompletableFuture<Void> cancelIfPlanned(Plan plan, JobId id) {
    if (plan.fate() != Plan.Fate.IS_CANCELLED) {
      return CompletableFuture.completedFuture(null);
    }
    return repeating(() -> scheduler.find(id).thenCompose(Job::started))
        .thenComposeAsync(
            started -> repeating(() -> scheduler.cancel(id)),
            CompletableFuture.delayedExecutor(plan.number() % 4 * 300L, TimeUnit.MILLISECONDS));
  }

  /** For as long as the controller is away. */
  static <T> CompletableFuture<T> repeating(Supplier<CompletableFuture<T>> request) {
    return request
        .get()
        .exceptionallyComposeAsync(
            failure -> {
              Throwable cause =
                  failure instanceof CompletionException ? failure.getCause() : failure;
              return cause instanceof SchedulerException refusal
                      && Set.of(UNAVAILABLE, OUTCOME_UNKNOWN).contains(refusal.code())
                  ? repeating(request)
                  : CompletableFuture.failedFuture(cause);
            },
            CompletableFuture.delayedExecutor(100, TimeUnit.MILLISECONDS));
  }
}
