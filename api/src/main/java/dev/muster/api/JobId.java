package dev.muster.api;

import org.jspecify.annotations.Nullable;

/** Names a job. It stays the same when the job is requeued. */
public final class JobId implements Comparable<JobId> {
  private final long value;

  private JobId(long value) {
    this.value = value;
  }

  /** The id with this positive number. */
  public static JobId of(long value) {
    return new JobId(Checks.range("a job id", value, 1, Long.MAX_VALUE));
  }

  /** Reads what {@link #toString()} wrote. */
  public static JobId parse(String text) {
    try {
      return of(Long.parseLong(text.strip()));
    } catch (NumberFormatException e) {
      throw new IllegalArgumentException(Checks.quote(text) + " is not a job id", e);
    }
  }

  /** The number, which grows in order of submission. */
  public long value() {
    return value;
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
    return Long.toString(value);
  }
}
