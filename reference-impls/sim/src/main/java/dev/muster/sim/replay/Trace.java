package dev.muster.sim.replay;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.StringJoiner;

/**
 * The jobs of a log in the Standard Workload Format, on a flat pool of processors. Immutable.
 *
 * <p>A job's size is its requested processors, or else its allocated ones, and it runs for its run
 * time or its requested time, whichever is less. Status and recorded waits are ignored.
 */
public final class Trace {
  /** Why a record is left out. It counts under the first cause that applies. More may be added. */
  public enum Skip {
    /** Its submit time is negative. */
    NO_SUBMIT_TIME,
    /** Its run time is not positive. */
    NO_RUN_TIME,
    /** Its requested time is not positive. */
    NO_REQUESTED_TIME,
    /** Neither of its processor counts is positive. */
    NO_SIZE,
    /** It needs more processors than there are. */
    TOO_LARGE
  }

  private final int processors;
  private final Map<String, String> header;
  private final Map<Skip, Long> skipped = new EnumMap<>(Skip.class);

  /** In order of submit time, then of the file. */
  final List<TraceJob> jobs = new ArrayList<>();

  Trace(int processors, Map<String, String> header, List<TraceJob> records) {
    this.processors = processors;
    this.header = Collections.unmodifiableMap(header);
    for (TraceJob job : records) {
      whySkipped(job)
          .ifPresentOrElse(why -> skipped.merge(why, 1L, Long::sum), () -> jobs.add(job));
    }
    if (jobs.isEmpty()) {
      throw new IllegalArgumentException("no record can be replayed: " + describeSkipped());
    }
    jobs.sort(Comparator.comparingLong(TraceJob::submit));
  }

  /**
   * Reads a plain or gzipped file, whose {@code MaxProcs} header gives the processors.
   *
   * @throws IllegalArgumentException if it is malformed, with the line's number, or has no jobs
   */
  public static Trace read(Path file) throws IOException {
    return SwfReader.read(file, OptionalInt.empty());
  }

  /** As {@link #read(Path)}, for this many processors, whatever the header says. */
  public static Trace read(Path file, int processors) throws IOException {
    return SwfReader.read(file, OptionalInt.of(processors));
  }

  /** The size of the pool. */
  public int processors() {
    return processors;
  }

  /** The first value of each {@code ; Label: value} line, by its label in lower case. */
  public Map<String, String> header() {
    return header;
  }

  /** How many records were left out, for each cause that was met. */
  public Map<Skip, Long> skipped() {
    return Collections.unmodifiableMap(skipped);
  }

  /** One line that counts the jobs, the processors and the skipped records. */
  @Override
  public String toString() {
    return "%s on %s; %s"
        .formatted(
            Format.count(jobs.size(), "job"),
            Format.count(processors, "processor"),
            describeSkipped());
  }

  private String describeSkipped() {
    long all = skipped.values().stream().mapToLong(Long::longValue).sum();
    StringJoiner causes = new StringJoiner(", ", " (", ")").setEmptyValue("");
    skipped.forEach(
        (cause, count) ->
            causes.add(
                cause.name().toLowerCase(Locale.ROOT).replace('_', ' ')
                    + ": "
                    + Format.whole(count)));
    return Format.count(all, "record") + " skipped" + causes;
  }

  private Optional<Skip> whySkipped(TraceJob job) {
    if (job.submit() < 0) {
      return Optional.of(Skip.NO_SUBMIT_TIME);
    } else if (job.run() <= 0) {
      return Optional.of(Skip.NO_RUN_TIME);
    } else if (job.request() <= 0) {
      return Optional.of(Skip.NO_REQUESTED_TIME);
    } else if (job.size() <= 0) {
      return Optional.of(Skip.NO_SIZE);
    }
    return job.size() > processors ? Optional.of(Skip.TOO_LARGE) : Optional.empty();
  }
}
