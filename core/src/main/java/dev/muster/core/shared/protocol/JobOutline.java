package dev.muster.core.shared.protocol;

import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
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
  public void write(WireWriter out) {
    Codecs.JOB_ID.write(id, out.putLong(attempt));
    out.putInt(restarts);
    out.putRecord(record -> SpecCodec.putJobOutline(record, spec));
    out.putRecord(footprint::write).putBoolean(awaitsProlog);
    startTime.ifPresent(time -> Codec.INSTANT.write(time, out));
  }

  public static JobOutline read(WireReader in) {
    return new JobOutline(
        in.getLong(),
        Codecs.JOB_ID.read(in),
        in.getInt(),
        Codecs.JOB_SPEC.read(in),
        Footprint.read(in.getRecord()),
        in.getBoolean(),
        in.hasMore() ? Optional.of(Codec.INSTANT.read(in)) : Optional.empty());
  }
}
