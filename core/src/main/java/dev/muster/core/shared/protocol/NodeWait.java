package dev.muster.core.shared.protocol;

import dev.muster.api.Wait;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;

/**
 * A wait on a node, as a heartbeat reports it. Times are nanoseconds relative to the heartbeat,
 * since machines share no clock.
 *
 * @param attempt 0 if no job is concerned
 * @param remaining {@link #NO_DEADLINE} if it lasts by somebody's choice
 */
public record NodeWait(
    Wait.Kind kind,
    long attempt,
    int step,
    String detail,
    long age,
    long remaining,
    String outcome) {
  public static final long NO_DEADLINE = -1;

  void write(WireWriter out) {
    Fields.putEnum(out, kind);
    out.putLong(attempt)
        .putInt(step)
        .putString(detail)
        .putLong(age)
        .putLong(remaining)
        .putString(outcome);
  }

  static NodeWait read(WireReader in) {
    return new NodeWait(
        Fields.getEnum(in, Wait.Kind.class),
        in.getLong(),
        in.getInt(),
        in.getString(),
        in.getLong(),
        in.getLong(),
        in.getString());
  }
}
