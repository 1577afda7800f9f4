package dev.muster.core.shared.protocol;

import dev.muster.api.ClusterConfig;
import dev.muster.api.NodeSpec;
import dev.muster.api.Revocation;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Frame;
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
  private static final Codec<List<Long>> LIVE = Codec.LONG.packedList();
  private static final Codec<List<Order.Terminate>> ENDING = Order.Terminate.CODEC.list();
  private static final Codec<Setup> SETUP = Setup.CODEC.sized();
  public static final Codec<Pulse> CODEC =
      Codec.fields(
          f ->
              new Pulse(
                  f.int64(Pulse::epoch),
                  f.int64(Pulse::serial),
                  f.fixed64(Pulse::instance),
                  f.int64(Pulse::answers),
                  f.int64(Pulse::session),
                  f.int64(Pulse::horizon),
                  f.field(LIVE, Pulse::live),
                  f.field(ENDING, Pulse::ending),
                  f.optional(Change.CODEC, Pulse::change),
                  f.optional(SETUP, Pulse::setup)));

  /** Who the node is, and the rules that it runs under. */
  public record Setup(
      int index,
      NodeSpec node,
      long configVersion,
      ClusterConfig config,
      List<Revocation> revocations) {
    public static final Codec<Setup> CODEC =
        Codec.fields(
            f ->
                new Setup(
                    f.int32(Setup::index),
                    f.field(Codecs.NODE_SPEC, Setup::node),
                    f.int64(Setup::configVersion),
                    f.field(ConfigCodec.FOR_AGENTS, Setup::config),
                    f.added(Codecs.REVOCATIONS, Setup::revocations, List.of())));
  }

  public Frame frame() {
    return Frame.of(FrameType.PULSE, CODEC, this, Frame.ANY_SIZE);
  }
}
