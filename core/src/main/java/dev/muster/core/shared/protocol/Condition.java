package dev.muster.core.shared.protocol;

import dev.muster.core.shared.wire.Codec;
import java.util.List;

/**
 * What a heartbeat says of the node itself.
 *
 * @param ready it has checked itself since its start or last change, and has reported any fault
 * @param features the changeable ones that it found active
 * @param change the last that it took on; 0 for none
 * @param caveats what its trackers do not promise
 */
public record Condition(
    boolean ready,
    boolean canReboot,
    List<String> features,
    long change,
    Change.Stage stage,
    List<String> caveats) {
  /** Of a node that has not been heard, which is given the benefit of the doubt for reboots. */
  public static final Condition UNKNOWN =
      new Condition(false, true, List.of(), 0, Change.Stage.ENDED, List.of());

  static final Codec<Condition> CODEC =
      Codec.record(
          f ->
              new Condition(
                  f.flag(Condition::ready),
                  f.flag(Condition::canReboot),
                  f.field(Codec.STRINGS, Condition::features),
                  f.int64(Condition::change),
                  f.constant(Change.Stage.class, Condition::stage),
                  f.field(Codec.STRINGS, Condition::caveats)));
}
