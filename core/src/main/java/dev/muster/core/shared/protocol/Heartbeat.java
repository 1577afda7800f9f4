package dev.muster.core.shared.protocol;

import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.util.List;

/**
 * An agent's whole state, sent now and then and whenever it changes. The first one registers it.
 *
 * @param instance differs for every start of an agent
 * @param lineage is the same for agents that take over each other's jobs and notices
 * @param bootId empty if the host has given none
 * @param serial grows with each heartbeat of the instance
 * @param session the registration that the agent believes it has; 0 for none
 * @param echo the token of the last probe or challenge, which proves that this one is fresh
 * @param attempts those that have anything on the node
 * @param storeFailure why its store does not work; empty if it does
 */
public record Heartbeat(
    long instance,
    long lineage,
    String bootId,
    long serial,
    long session,
    long echo,
    long configVersion,
    long lastPulse,
    Condition condition,
    List<Long> attempts,
    List<NodeWait> waits,
    String storeFailure) {
  public byte[] encode() {
    WireWriter out = WireWriter.frame(FrameType.HEARTBEAT);
    out.putFixedLong(instance)
        .putFixedLong(lineage)
        .putString(bootId)
        .putLong(serial)
        .putLong(session)
        .putLong(echo);
    out.putLong(configVersion).putLong(lastPulse).putRecord(condition::write);
    Fields.putLongs(out, attempts);
    Fields.putList(out, waits, NodeWait::write);
    return out.putString(storeFailure).toBytes();
  }

  public static Heartbeat read(WireReader in) {
    return new Heartbeat(
        in.getFixedLong(),
        in.getFixedLong(),
        in.getString(),
        in.getLong(),
        in.getLong(),
        in.getLong(),
        in.getLong(),
        in.getLong(),
        Condition.read(in.getRecord()),
        Fields.getLongs(in),
        Fields.getList(in, NodeWait::read),
        in.getString());
  }
}
