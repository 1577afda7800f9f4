package dev.muster.core.shared.protocol;

import dev.muster.api.ClusterConfig;
import dev.muster.api.NodeSpec;
import dev.muster.api.Revocation;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The controller's answer to a heartbeat: what should be on the node.
 *
 * @param serial grows with each pulse of the epoch
 * @param answers the serial of the heartbeat
 * @param horizon attempts below it are revoked, unless they are listed as live
 * @param setup sent until the agent shows that it has it
 */
public record Pulse(
    long epoch,
    long serial,
    long instance,
    long answers,
    long session,
    long horizon,
    List<Long> live,
    List<Order.Terminate> ending,
    Optional<Change> change,
    Optional<Setup> setup) {

  /** Who the node is, and the rules that it runs under. */
  public record Setup(
      int index,
      NodeSpec node,
      long configVersion,
      ClusterConfig config,
      List<Revocation> revocations) {
    private static final Codec<ClusterConfig> CONFIG =
        Codec.record((config, out) -> ConfigCodec.put(out, config), ConfigCodec::get);

    public void write(WireWriter out) {
      out.putInt(index).putRecord(record -> SpecCodec.putNode(record, node));
      CONFIG.write(config, out.putLong(configVersion));
      RevocationCodec.LIST.write(revocations, out);
    }

    public static Setup read(WireReader in) {
      return new Setup(
          in.getInt(),
          Codecs.NODE_SPEC.read(in),
          in.getLong(),
          CONFIG.read(in),
          in.hasMore() ? RevocationCodec.LIST.read(in) : List.of());
    }
  }

  public byte[] encode() {
    WireWriter out = WireWriter.frame(FrameType.PULSE);
    out.putLong(epoch).putLong(serial).putFixedLong(instance).putLong(answers).putLong(session);
    Fields.putLongs(out.putLong(horizon), live);
    Fields.putList(out, ending, Order.Terminate::writeBrief);
    Fields.putOptional(out, change, present -> out.putRecord(present::write));
    Fields.putOptional(out, setup, present -> out.putRecord(present::write));
    ending.forEach(order -> out.putString(order.announcement()));
    return out.toBytes();
  }

  public static Pulse read(WireReader in) {
    Pulse pulse =
        new Pulse(
            in.getLong(),
            in.getLong(),
            in.getFixedLong(),
            in.getLong(),
            in.getLong(),
            in.getLong(),
            Fields.getLongs(in),
            new ArrayList<>(Fields.getList(in, Order.Terminate::readBrief)),
            in.getBoolean() ? Optional.of(Change.read(in.getRecord())) : Optional.empty(),
            in.getBoolean() ? Optional.of(Setup.read(in.getRecord())) : Optional.empty());
    pulse.ending.replaceAll(order -> in.hasMore() ? order.announcing(in.getString()) : order);
    return pulse;
  }
}
