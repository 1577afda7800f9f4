package dev.muster.core.shared.protocol;

import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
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

  void write(WireWriter out) {
    Fields.putStrings(out.putBoolean(ready).putBoolean(canReboot), features);
    Fields.putEnum(out.putLong(change), stage);
    Fields.putStrings(out, caveats);
  }

  static Condition read(WireReader in) {
    return new Condition(
        in.getBoolean(),
        in.getBoolean(),
        Fields.getStrings(in),
        in.getLong(),
        Fields.getEnum(in, Change.Stage.class),
        in.hasMore() ? Fields.getStrings(in) : List.of());
  }
}
