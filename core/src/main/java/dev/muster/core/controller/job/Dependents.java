package dev.muster.core.controller.job;

import static dev.muster.core.controller.job.JobRequests.invalid;
import static dev.muster.core.controller.job.JobRequests.notFound;

import dev.muster.api.Dependency;
import dev.muster.api.Dependency.Kind;
import dev.muster.api.JobArray;
import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.SchedulerException;
import dev.muster.core.shared.protocol.Moments;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Tells jobs' conditions when the jobs that they are about start and end. */
public final class Dependents {

  /** All of these pairs of tasks are looked at within one input. */
  private static final long MAX_CORRESPONDING_PAIRS = JobArray.MAX_INDEX + 1L;

  record Listener(Conditions conditions, int index) {}

  /** The verdict is empty until the job has ended, and again once it is forgotten. */
  record Standing(OptionalLong startedAt, boolean ended, Optional<JobState> verdict) {}

  private final Jobs jobs;
  private final NavigableMap<Long, Set<Listener>> listeners = new TreeMap<>();
  private final Namesakes namesakes = new Namesakes();
  private final PastVerdicts verdicts = new PastVerdicts();

  private final Deque<Runnable> agenda = new ArrayDeque<>();

  Dependents(Jobs jobs) {
    this.jobs = jobs;
  }

  /** The jobs whose verdicts this one depends on, and only an archive could tell. */
  public List<JobId> forgottenTargets(Dependency dependency) {
    if (dependency.conditions().isEmpty()) {
      return List.of();
    }
    return dependency.conditions().stream()
        .filter(condition -> condition.kind() != Kind.AFTER && condition.kind() != Kind.AFTER_ANY)
        .flatMap(condition -> condition.job().stream())
        .filter(id -> id.value() <= jobs.lastId() && jobs.find(id) == null)
        .filter(id -> pastVerdict(id).isEmpty())
        .toList();
  }

  public void remember(JobId job, JobState verdict) {
    verdicts.put(job, verdict);
  }

  /** Refuses a dependency that could not be judged. */
  void check(JobSpec spec) {
    if (spec.dependency().conditions().isEmpty()) {
      return;
    }
    long pairs =
        spec.array().map(JobArray::size).orElse(1)
            * spec.dependency().conditions().stream()
                .filter(condition -> condition.kind() == Kind.AFTER_CORR)
                .count();
    if (pairs > MAX_CORRESPONDING_PAIRS) {
      String excess = pairs + " corresponding ones, and the limit is " + MAX_CORRESPONDING_PAIRS;
      throw new SchedulerException(
          SchedulerException.Code.LIMIT, "its tasks would wait for " + excess);
    }
    for (Dependency.Condition condition : spec.dependency().conditions()) {
      condition.job().ifPresent(target -> check(spec, condition, target));
    }
    for (JobId target : forgottenTargets(spec.dependency())) {
      throw notFound("it depends on how job " + target + " ended, which is forgotten");
    }
  }

  void add(JobMachine job) {
    namesakes.add(job);
  }

  void add(JobMachine job, Optional<String> user, String name) {
    namesakes.add(job, user, name);
  }

  void remove(JobMachine job) {
    namesakes.remove(job);
  }

  Optional<JobId> earlierNamesake(JobMachine job) {
    return Namesakes.before(job).findFirst().map(JobMachine::id);
  }

  Standing standingOf(JobId id) {
    JobMachine job = jobs.find(id);
    if (job == null) {
      return new Standing(OptionalLong.empty(), true, pastVerdict(id));
    }
    boolean ended = job.isEnded();
    return new Standing(
        job.tasks == null || ended ? startOf(job) : startOf(job.tasks),
        ended,
        ended ? Optional.of(job.jobState()) : Optional.empty());
  }

  void listen(long target, Listener listener) {
    listeners.computeIfAbsent(target, id -> new LinkedHashSet<>(2)).add(listener);
  }

  void stopListening(long target, Listener listener) {
    listeners.computeIfPresent(
        target, (id, all) -> all.remove(listener) && all.isEmpty() ? null : all);
  }

  /** The jobs with ids in this range may have started or ended. */
  void changed(JobId first, JobId last) {
    if (!listeners.isEmpty()) {
      listeners.subMap(first.value(), true, last.value(), true).values().stream()
          .flatMap(Set::stream)
          .toList()
          .forEach(listener -> soon(() -> listener.conditions.recheck(listener.index)));
    }
  }

  /** The job has started or never will, and may be the last task of its array to do so. */
  void stoppedWaiting(JobMachine job) {
    if (job.siblings != null && job.siblings.array.jobState() == JobState.RUNNING) {
      changed(job.siblings.array.id, job.siblings.array.id);
    }
  }

  /** Runs an action within this input, but not within another: a chain of jobs may be long. */
  void soon(Runnable action) {
    agenda.addLast(action);
    if (agenda.size() == 1) {
      try {
        for (; !agenda.isEmpty(); agenda.removeFirst()) {
          agenda.getFirst().run();
        }
      } finally {
        agenda.clear();
      }
    }
  }

  private void check(JobSpec spec, Dependency.Condition condition, JobId target) {
    if (!jobs.mayHaveExisted(target)) {
      throw notFound("it depends on job " + target + ", and there is none");
    }
    ArrayTasks leader = jobs.leaderOf(condition);
    if (leader == null || spec.array().isEmpty()) {
      return;
    } else if (spec.dependency().needsOnlyOne()) {
      throw invalid("between arrays, aftercorr cannot be one of several alternatives");
    }
    IntStream lacking = spec.array().get().indexes().filter(i -> leader.indexes.position(i) < 0);
    OptionalInt first = lacking.findFirst();
    if (first.isPresent()) {
      throw invalid(condition + " needs a task " + first.getAsInt() + " in array " + target);
    }
  }

  /** An array knows which of its tasks have completed for as long as it is in memory itself. */
  private Optional<JobState> pastVerdict(JobId id) {
    ArrayTasks array = jobs.arrayAround(id.value());
    return array != null && array.hasCompleted(id)
        ? Optional.of(JobState.COMPLETED)
        : verdicts.of(id);
  }

  private OptionalLong startOf(JobMachine job) {
    if (job.jobState() == JobState.PENDING || job.jobState() == JobState.CONFIGURING) {
      return OptionalLong.empty();
    }
    return OptionalLong.of(
        job.jobState() == JobState.RUNNING || job.attempt == null
            ? job.state().since()
            : Moments.of(job.attempt.startTime, jobs.machine.loop()));
  }

  /** An array starts with its last task, which may have been held or be waiting for its nodes. */
  private OptionalLong startOf(ArrayTasks tasks) {
    if (tasks.array.jobState() == JobState.PENDING) {
      return OptionalLong.empty();
    }
    long last = tasks.array.state().since();
    for (JobMachine task :
        jobs.byId.between(tasks.array.id.value() + 1, tasks.lastId().value(), true)) {
      OptionalLong start = startOf(task);
      if (start.isEmpty()) {
        return start;
      }
      last = Math.max(last, start.getAsLong());
    }
    return OptionalLong.of(last);
  }
}
