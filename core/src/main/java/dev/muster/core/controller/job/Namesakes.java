package dev.muster.core.controller.job;

import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Knows which unfinished jobs have the same user and name, as a singleton dependency asks. Those of
 * one name form a ring in the order of their ids, which costs a job two references. An array stands
 * for its tasks.
 */
final class Namesakes {

  /** A record's own methods go through method handles, which the quick compiler makes slow. */
  private record Name(Optional<String> user, String name) {
    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Name that && that.name.equals(name) && that.user.equals(user);
    }

    @Override
    public int hashCode() {
      return 31 * user.hashCode() + name.hashCode();
    }
  }

  private final Map<Name, JobMachine> latest = new HashMap<>();

  void add(JobMachine job) {
    if (job.siblings == null) {
      add(job, nameOf(job));
    }
  }

  /** For a job that is no task, and whose spec is not at hand. */
  void add(JobMachine job, Optional<String> user, String name) {
    add(job, new Name(user, name));
  }

  private void add(JobMachine job, Name name) {
    JobMachine last = latest.put(name, job);
    if (last != null && !precedes(last, job)) {
      latest.put(name, last);
    }
    if (last != null) {
      JobMachine before = placeOf(job, last);
      job.earlierNamesake = before;
      job.laterNamesake = before.laterNamesake;
      before.laterNamesake.earlierNamesake = job;
      before.laterNamesake = job;
    }
  }

  void remove(JobMachine job) {
    if (job.siblings != null) {
      return;
    }
    JobMachine before = job.earlierNamesake;
    if (before == job) {
      latest.remove(nameOf(job), job);
    } else if (precedes(job.laterNamesake, job)) {
      latest.put(nameOf(job), before);
    }
    before.laterNamesake = job.laterNamesake;
    job.laterNamesake.earlierNamesake = before;
    job.earlierNamesake = job;
    job.laterNamesake = job;
  }

  /** The unfinished jobs that a singleton waits for, latest first. */
  static Stream<JobMachine> before(JobMachine job) {
    JobMachine own = job.siblings == null ? job : job.siblings.array;
    return Stream.iterate(
        own.earlierNamesake, next -> precedes(next, own), next -> next.earlierNamesake);
  }

  /**
   * The job that it follows in the ring. Only one that is requeued after its end has to be looked
   * for, and it is likely to be among the oldest.
   */
  private static JobMachine placeOf(JobMachine job, JobMachine last) {
    JobMachine before = last;
    while (precedes(job, last) && precedes(before.laterNamesake, job)) {
      before = before.laterNamesake;
    }
    return before;
  }

  private static boolean precedes(JobMachine one, JobMachine other) {
    return one.id.value() < other.id.value();
  }

  /** A new name does not count, since it could close a cycle of dependencies. */
  private static Name nameOf(JobMachine job) {
    return new Name(job.spec().user(), job.submission().spec().name());
  }
}
