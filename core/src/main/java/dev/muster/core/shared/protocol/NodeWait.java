package dev.muster.core.shared.protocol;

import dev.muster.api.Wait;
import dev.muster.core.shared.wire.Codec;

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

  /** A wait is only shown, so one of a later agent must not cost the node its heartbeat. */
  private static final Codec<Wait.Kind> KIND =
      Codec.of(Wait.Kind.class, Wait.Kind.UNRECOGNIZED).lenient();

  static final Codec<NodeWait> CODEC =
      Codec.fields(
          f ->
              new NodeWait(
                  f.field(KIND, NodeWait::kind),
                  f.int64(NodeWait::attempt),
                  f.int32(NodeWait::step),
                  f.text(NodeWait::detail),
                  f.int64(NodeWait::age),
                  f.int64(NodeWait::remaining),
                  f.text(NodeWait::outcome)));
}
