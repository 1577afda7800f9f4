package dev.muster.api;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What must happen before a job may start: all of some conditions, or any of them. A job whose
 * dependency can no longer be met is cancelled. Immutable.
 */
public final class Dependency {
  /** No condition. */
  public static final Dependency NONE = new Dependency(List.of(), false);

  static final int MAX_CONDITIONS = 100_000;

  /** What a condition waits for. More kinds may be added. */
  public enum Kind {
    /** The job has started, or has ended without starting. An array: all its tasks have. */
    AFTER,
    /** The job has ended. */
    AFTER_ANY,
    /** The job has COMPLETED. An array: all its tasks have. */
    AFTER_OK,
    /** The job has ended in any other way. An array: all tasks have ended, and one of them so. */
    AFTER_NOT_OK,
    /** The array's task with this task's index has COMPLETED. Else the same as AFTER_OK. */
    AFTER_CORR,
    /** Every earlier job of this user with this job's name has ended. */
    SINGLETON;

    String keyword() {
      return name().replace("_", "").toLowerCase(Locale.ROOT);
    }
  }

  /** One condition. */
  public static final class Condition {
    private final Kind kind;
    private final @Nullable JobId job;
    private final int delayMinutes;

    Condition(Kind kind, @Nullable JobId job, int delayMinutes) {
      this.kind = kind;
      this.job = job;
      this.delayMinutes =
          Checks.range("a dependency's delay in minutes", delayMinutes, 0, 1_000_000);
    }

    /** What it waits for. */
    public Kind kind() {
      return kind;
    }

    /** The job that it is about; empty for SINGLETON. */
    public Optional<JobId> job() {
      return Optional.ofNullable(job);
    }

    /** For AFTER, how long after the start it is met. */
    public Duration delay() {
      return Duration.ofMinutes(delayMinutes);
    }

    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Condition that
          && that.kind == kind
          && Objects.equals(that.job, job)
          && that.delayMinutes == delayMinutes;
    }

    @Override
    public int hashCode() {
      return Objects.hash(kind.name(), job, delayMinutes);
    }

    /** For example {@code afterok:42}. */
    @Override
    public String toString() {
      return kind.keyword()
          + (job == null ? "" : ":" + job)
          + (delayMinutes == 0 ? "" : "+" + delayMinutes);
    }
  }

  private final List<Condition> conditions;
  private final boolean any;

  Dependency(List<Condition> conditions, boolean any) {
    Checks.range("the number of dependencies", conditions.size(), 0, MAX_CONDITIONS);
    this.conditions = conditions.stream().distinct().toList();
    this.any = any && this.conditions.size() > 1;
  }

  /**
   * Reads Slurm's notation, such as {@code afterok:7:8,singleton} or {@code after:7+10?afterany:8}.
   */
  public static Dependency parse(String text) {
    return DependencyParser.parse(text);
  }

  /** Waits until all these jobs have started. */
  public static Dependency after(JobId... jobs) {
    return on(Kind.AFTER, jobs);
  }

  /** Waits until all these jobs have ended. */
  public static Dependency afterAny(JobId... jobs) {
    return on(Kind.AFTER_ANY, jobs);
  }

  /** Waits until all these jobs have COMPLETED. */
  public static Dependency afterOk(JobId... jobs) {
    return on(Kind.AFTER_OK, jobs);
  }

  /** Waits until all these jobs have ended, none as COMPLETED. */
  public static Dependency afterNotOk(JobId... jobs) {
    return on(Kind.AFTER_NOT_OK, jobs);
  }

  /**
   * Makes each task of an array wait until the task of these arrays with its index has COMPLETED.
   */
  public static Dependency afterCorresponding(JobId... arrays) {
    return on(Kind.AFTER_CORR, arrays);
  }

  /** Waits until the user's earlier jobs of the same name have ended. */
  public static Dependency singleton() {
    return new Dependency(List.of(new Condition(Kind.SINGLETON, null, 0)), false);
  }

  /** Needs both. Cannot be mixed with {@link #or}. */
  public Dependency and(Dependency other) {
    return join(other, false);
  }

  /** Needs either. Cannot be mixed with {@link #and}. */
  public Dependency or(Dependency other) {
    return join(other, true);
  }

  /** The conditions, at most 100,000. */
  public List<Condition> conditions() {
    return conditions;
  }

  /** Whether one of several conditions is enough. */
  public boolean needsOnlyOne() {
    return any;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Dependency that
        && that.any == any
        && that.conditions.equals(conditions);
  }

  @Override
  public int hashCode() {
    return Objects.hash(conditions, any);
  }

  /** The notation that {@link #parse} reads. */
  @Override
  public String toString() {
    return conditions.stream()
        .map(Condition::toString)
        .collect(Collectors.joining(any ? "?" : ","));
  }

  private Dependency join(Dependency other, boolean either) {
    if (Stream.of(this, other).anyMatch(part -> part.conditions.size() > 1 && part.any != either)) {
      throw new IllegalArgumentException(
          "a dependency needs all its conditions or any, not a mixture");
    }
    return new Dependency(
        Stream.concat(conditions.stream(), other.conditions.stream()).toList(), either);
  }

  private static Dependency on(Kind kind, JobId... jobs) {
    return new Dependency(
        Arrays.stream(jobs).map(job -> new Condition(kind, requireNonNull(job), 0)).toList(),
        false);
  }
}
