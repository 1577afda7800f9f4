package dev.muster.api;

import static java.util.Objects.requireNonNull;

import java.util.EnumSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Selects jobs, which are listed in order of id. Immutable: each method gives a narrower query. */
public final class JobQuery {
  private static final JobQuery ALL =
      new JobQuery(
          Set.of(), null, Map.of(), null, 1000, JobId.of(1), JobId.of(Long.MAX_VALUE), false);

  private final Set<JobState> states;
  private final @Nullable String user;
  private final Map<String, String> attributes;
  private final @Nullable String after;
  private final int limit;
  private final JobId first;
  private final JobId last;
  private final boolean wholeSpecs;

  private JobQuery(
      Set<JobState> states,
      @Nullable String user,
      Map<String, String> attributes,
      @Nullable String after,
      int limit,
      JobId first,
      JobId last,
      boolean wholeSpecs) {
    this.wholeSpecs = wholeSpecs;
    this.first = first;
    this.last = last;
    this.states = states;
    this.user = user;
    this.attributes = attributes;
    this.after = after;
    this.limit = limit;
  }

  /** Every job that the controller remembers, 1,000 to a page. */
  public static JobQuery all() {
    return ALL;
  }

  /** Only jobs in one of these states. */
  public JobQuery inState(JobState one, JobState... others) {
    return new JobQuery(
        Set.copyOf(EnumSet.of(one, others)),
        user,
        attributes,
        after,
        limit,
        first,
        last,
        wholeSpecs);
  }

  /** Only this user's jobs. */
  public JobQuery ofUser(String user) {
    return new JobQuery(
        states, requireNonNull(user), attributes, after, limit, first, last, wholeSpecs);
  }

  /** Only jobs that also have this attribute. */
  public JobQuery withAttribute(String key, String value) {
    return new JobQuery(
        states,
        user,
        Checks.withAttribute(attributes, key, value),
        after,
        limit,
        first,
        last,
        wholeSpecs);
  }

  /** Only jobs with ids in this range, both ends included, such as the tasks of an array. */
  public JobQuery between(JobId first, JobId last) {
    Checks.range("the last job id", last.value(), first.value(), Long.MAX_VALUE);
    return new JobQuery(states, user, attributes, after, limit, first, last, wholeSpecs);
  }

  /**
   * Lists the jobs with their environments, scripts and inputs, which are otherwise {@linkplain
   * WorkSpec#isAbridged() left out}. That costs far more, and makes a client's pages short.
   */
  public JobQuery withWholeSpecs() {
    return new JobQuery(states, user, attributes, after, limit, first, last, true);
  }

  /** Whether it asks for {@linkplain #withWholeSpecs() whole specs}. */
  public boolean wantsWholeSpecs() {
    return wholeSpecs;
  }

  /** The lowest id to match. */
  public JobId first() {
    return first;
  }

  /** The highest id to match. */
  public JobId last() {
    return last;
  }

  /** The page that follows the one whose {@link Page#next()} was this token. */
  public JobQuery after(String token) {
    return new JobQuery(
        states, user, attributes, requireNonNull(token), limit, first, last, wholeSpecs);
  }

  /** The token of the page before. */
  public Optional<String> after() {
    return Optional.ofNullable(after);
  }

  /** At most this many to a page, up to 10,000. */
  public JobQuery limit(int limit) {
    return new JobQuery(
        states,
        user,
        attributes,
        after,
        Checks.range("the page size", limit, 1, 10_000),
        first,
        last,
        wholeSpecs);
  }

  /** The most to a page. */
  public int limit() {
    return limit;
  }

  /** The states to match; empty for any. */
  public Set<JobState> states() {
    return states;
  }

  /** The user to match. */
  public Optional<String> user() {
    return Optional.ofNullable(user);
  }

  /** The attributes to match. */
  public Map<String, String> attributes() {
    return attributes;
  }
}
