package dev.muster.api.spi;

import static java.util.Objects.requireNonNull;

import dev.muster.api.JobId;
import java.time.Instant;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * An ended job, or one ended step, as opaque bytes with the fields by which it is found. It
 * replaces an earlier record of the same job and step. Nobody modifies the array once it is in a
 * record.
 */
public final class ArchiveRecord {
  private final JobId job;
  private final OptionalInt step;
  private final String state;
  private final Instant endTime;
  private final Optional<String> user;
  private final Optional<String> key;
  private final byte[] bytes;

  private ArchiveRecord(
      JobId job,
      OptionalInt step,
      String state,
      Instant endTime,
      Optional<String> user,
      Optional<String> key,
      byte[] bytes) {
    this.job = requireNonNull(job);
    this.step = requireNonNull(step);
    this.state = requireNonNull(state);
    this.endTime = requireNonNull(endTime);
    this.user = requireNonNull(user);
    this.key = requireNonNull(key);
    this.bytes = requireNonNull(bytes);
  }

  /** A record with no user and no key. The array is not copied. */
  public static ArchiveRecord of(
      JobId job, OptionalInt step, String state, Instant endTime, byte[] bytes) {
    return new ArchiveRecord(job, step, state, endTime, Optional.empty(), Optional.empty(), bytes);
  }

  /** The same record, with the job's user and submission key. */
  public ArchiveRecord submittedBy(Optional<String> user, Optional<String> key) {
    return new ArchiveRecord(job, step, state, endTime, user, key, bytes);
  }

  /** The job. */
  public JobId job() {
    return job;
  }

  /** The step's number; empty in the record of the job itself. */
  public OptionalInt step() {
    return step;
  }

  /** The name of the state in which it ended. */
  public String state() {
    return state;
  }

  /** When it ended. A store may round this to milliseconds. */
  public Instant endTime() {
    return endTime;
  }

  /** The job's user. */
  public Optional<String> user() {
    return user;
  }

  /** The job's submission key. */
  public Optional<String> key() {
    return key;
  }

  /** The content, not a copy. */
  public byte[] bytes() {
    return bytes;
  }
}
