package dev.muster.core.shared.protocol;

import dev.muster.core.shared.wire.Codec;
import java.util.List;

/**
 * Work for which a node shuts out all other. Each pulse carries it until the node has finished.
 *
 * @param features those to make active
 * @param announced whether an agent has applied them and has said that it is about to reboot
 * @param withdrawn whether nobody needs it any more, so that it is not to begin
 */
public record Change(
    long id, Kind kind, List<String> features, boolean announced, boolean withdrawn) {
  public static final Codec<Change> CODEC =
      Codec.record(
          f ->
              new Change(
                  f.int64(Change::id),
                  f.constant(Kind.class, Change::kind),
                  f.field(Codec.STRINGS, Change::features),
                  f.flag(Change::announced),
                  f.flag(Change::withdrawn)));

  /** What is to be done. */
  public enum Kind {
    /** Apply the features, and read them back. */
    FEATURES,
    FEATURES_AND_REBOOT,
    /** An administrator's, which does not wait for unkillable work. */
    REBOOT,
    /** Stay quiet for as long as pulses ask for it, so that the machine can be switched off. */
    POWER_OFF;

    public boolean reboots() {
      return this == FEATURES_AND_REBOOT || this == REBOOT;
    }
  }

  /** How far a node has got. */
  public enum Stage {
    WORKING,
    /** The reboot hook is called, or the node may be switched off. */
    GOING_DOWN,
    /** Over, on the same boot: done, failed or withdrawn. */
    ENDED
  }

  public Change(long id, Kind kind, List<String> features) {
    this(id, kind, features, false, false);
  }

  public Change announce() {
    return new Change(id, kind, features, true, false);
  }

  public Change withdrawn(boolean unwanted) {
    return new Change(id, kind, features, announced, unwanted);
  }
}
