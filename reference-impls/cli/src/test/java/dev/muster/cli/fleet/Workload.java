package dev.muster.cli.fleet;

import static dev.muster.api.SchedulerException.Code.OUTCOME_UNKNOWN;
import static dev.muster.api.SchedulerException.Code.UNAVAILABLE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Event;
import dev.muster.api.ExitStatus;
import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Page;
import dev.muster.api.Program;
import dev.muster.api.Redirect;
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
 * unanswered. Afterwards their notes show whether any was lost or ran twice.
 */
final class Workload {

  /** A short append is one write, and so whole whoever else appends. */
  private static final String SCRIPT =
      """
      #!/bin/sh
      export me="$1 job $SLURM_JOB_ID attempt ${SLURM_RESTART_COUNT:-0}"
      echo "$me begun" >>notes
      if [ "$SLURM_JOB_NUM_NODES" = 2 ]; then
        said=$(srun sh -c 'echo "$me task $SLURM_PROCID" >>notes; sleep 0.1; echo $SLURM_PROCID') || exit
        echo "$me heard" $(echo "$said" | sort) >>notes
      else
        sleep "$2"
      fi
      echo "$me done" >>notes
      echo "$me"
      exit "$3"
      """;

  private final Scheduler scheduler;
  private final Path directory;
  private final Map<Integer, JobInfo> ended = new ConcurrentSkipListMap<>();
  private final Queue<Throwable> failures = new ConcurrentLinkedQueue<>();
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
      judge(number, byNumber.getOrDefault(number, List.of()));
    }
    assertThat(listed())
        .as("the controller's records")
        .containsAll(ended.values().stream().map(Workload::summary).toList());
    for (JobInfo job : ended.values()) {
      if (job.restarts() > 0) {
        repeating(() -> scheduler.why(job.id())).get().history().stream()
            .map(Event::message)
            .filter(message -> message.startsWith("requeued"))
            .forEach(message -> requeues.merge(message.replaceAll("\\d+", "N"), 1, Integer::sum));
      }
    }
    return requeues;
  }

  private void judge(int number, List<String> notes) throws IOException {
    JobInfo job = ended.get(number);
    String me = number + " job " + job.id() + " attempt " + job.restarts();
    Path output = directory.resolve(job.id() + ".out");
    String story =
        job
            + ", with the notes "
            + notes
            + " and the output: "
            + (Files.exists(output) ? Files.readString(output) : "none");
    List<String> deeds =
        usesSrun(number)
            ? List.of("begun", "task 0", "task 1", "heard 0 1", "done")
            : List.of("begun", "done");

    assertThat(notes)
        .as("a submission makes one job: %s", story)
        .allMatch(note -> note.startsWith(number + " job " + job.id() + " "));
    assertThat(notes).as(story).containsAll(deeds.stream().map(deed -> me + " " + deed).toList());
    assertThat(notes)
        .as("a job that was done is not run again: %s", story)
        .filteredOn(note -> note.endsWith(" done"))
        .hasSize(1);
    assertThat(job.exitStatus()).as(story).contains(ExitStatus.exited(exitCode(number)));
    assertThat(job.state())
        .as(story)
        .isEqualTo(exitCode(number) == 0 ? JobState.COMPLETED : JobState.FAILED);
    assertThat(Files.readAllLines(output)).as(story).contains(me);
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

  private static boolean usesSrun(int number) {
    return number % 10 == 5;
  }

  private static int exitCode(int number) {
    return number % 7 == 6 ? 3 : 0;
  }

  private synchronized void submitNext() {
    if (submitted == limit) {
      return;
    }
    int number = submitted++;
    List<String> arguments =
        List.of("" + number, number % 20 == 0 ? "2" : "0.0" + number % 10, "" + exitCode(number));
    JobSpec spec =
        JobSpec.of(Program.script(SCRIPT.getBytes(UTF_8), arguments))
            .nodes(usesSrun(number) ? 2 : 1)
            .directory(directory.toString())
            .output(Redirect.file("%j.out"))
            .key("workload " + number)
            .build();
    // Once it is confirmed it is only looked up, so that no second submission can hide a loss.
    var unused =
        repeating(() -> scheduler.submit(spec))
            .thenCompose(
                job -> repeating(() -> scheduler.find(job.id()).thenCompose(Job::completion)))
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
