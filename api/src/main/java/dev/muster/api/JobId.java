package dev.muster.api;

import java.util.Optional;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Names a job. It stays the same when the job is requeued.
 *
 * <p>An array's task is written {@code 42_7}. It also has a number of its own, which names it just
 * as well: an array is followed by one number for each index from 0 to its highest.
 */
public final class JobId implements Comparable<JobId> {
  private static final Pattern NOTATION = Pattern.compile("\\+?([0-9]{1,18})(?:_([0-9]{1,9}))?");

  private final long value;
  private final int index;

  private JobId(long value, int index) {
    this.value = Checks.range("a job id", value, 1, Long.MAX_VALUE);
    this.index = index;
  }

  /** The id with this positive number. */
  public static JobId of(long value) {
    return new JobId(value, -1);
  }

  /** Reads what {@link #toString()} wrote. */
  public static JobId parse(String text) {
    Matcher parts = NOTATION.matcher(text.strip());
    if (!parts.matches()) {
      throw new IllegalArgumentException(Checks.quote(text) + " is not a job id");
    }
    JobId id = of(Long.parseLong(parts.group(1)));
    return parts.group(2) == null ? id : id.task(Integer.parseInt(parts.group(2)));
  }

  /** The task with this index, of the array that has this id. */
  public JobId task(int index) {
    if (this.index >= 0) {
      throw new IllegalArgumentException(this + " is a task, not an array");
    }
    return new JobId(
        value + 1 + Checks.range("an array index", index, 0, JobArray.MAX_INDEX), index);
  }

  /** The number, which grows in order of submission. Ids are equal if their numbers are. */
  public long value() {
    return value;
  }

  /** The array, if this id names a task by its index, as those from the scheduler do. */
  public Optional<JobId> array() {
    return index < 0 ? Optional.empty() : Optional.of(of(value - 1 - index));
  }

  /** The index, if this id names a task by it. */
  public OptionalInt index() {
    return index < 0 ? OptionalInt.empty() : OptionalInt.of(index);
  }

  @Override
  public int compareTo(JobId other) {
    return Long.compare(value, other.value);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof JobId id && id.value == value;
  }

  @Override
  public int hashCode() {
    return Long.hashCode(value);
  }

  @Override
  public String toString() {
    return index < 0 ? Long.toString(value) : (value - 1 - index) + "_" + index;
  }
}
