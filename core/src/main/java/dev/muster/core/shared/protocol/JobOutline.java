package dev.muster.core.shared.protocol;

import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.core.shared.wire.Codec;
import java.time.Instant;
import java.util.Optional;

/**
 * What a node needs to know of a job. Every order that can begin work carries it, so it does not
 * matter which of them arrives first.
 *
 * @param attempt unique among all attempts of all jobs, and growing
 * @param awaitsProlog whether the controller waits to hear that the prolog is done
 * @param startTime when the attempt got its nodes; empty if an earlier version wrote the outline
 */
public record JobOutline(
    long attempt,
    JobId id,
    int restarts,
    JobSpec spec,
    Footprint footprint,
    boolean awaitsProlog,
    Optional<Instant> startTime) {
  public static final Codec<JobOutline> CODEC = codec(SpecCodec.OUTLINE);
  static final Codec<JobOutline> SIZED = CODEC.sized();

  static Codec<JobOutline> codec(Codec<JobSpec> specs) {
    return Codec.fields(
        f ->
            new JobOutline(
                f.int64(JobOutline::attempt),
                f.field(Codecs.JOB_ID, JobOutline::id),
                f.int32(JobOutline::restarts),
                f.field(specs, JobOutline::spec),
                f.field(Footprint.CODEC, JobOutline::footprint),
                f.flag(JobOutline::awaitsProlog),
                f.trailing(Codec.INSTANT, JobOutline::startTime)));
  }

  public JobOutline with(JobSpec other) {
    return new JobOutline(attempt, id, restarts, other, footprint, awaitsProlog, startTime);
  }

  /** The outline of a staged job that has started so many nanoseconds after it was sent. */
  public JobOutline startedLater(long nanos) {
    return new JobOutline(
        attempt,
        id,
        restarts,
        spec,
        footprint,
        awaitsProlog,
        startTime.map(sent -> sent.plusNanos(nanos)));
  }
}
