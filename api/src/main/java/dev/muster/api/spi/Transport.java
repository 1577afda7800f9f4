package dev.muster.api.spi;

import dev.muster.api.Revocation;
import java.util.List;
import java.util.OptionalInt;

/**
 * One machine's connection to the others.
 *
 * <p><b>Threading.</b> {@link #send} is called on a loop, for the two lanes possibly at the same
 * time, and must not block. <b>Failure.</b> Packets may be lost, repeated, delayed and reordered,
 * but not altered. Muster repeats what matters until it is acknowledged, and a send that throws
 * counts as a loss. It never opens a transport again, so one with connections must renew them by
 * itself.
 */
public interface Transport extends AutoCloseable {
  /** Starts to deliver incoming packets. Called once, before any send. */
  void open(Receiver receiver);

  /**
   * Sends a packet to its {@link Packet#peer()}.
   *
   * @return false if it was dropped, because the peer is away or too much is queued for it. Muster
   *     tries again after {@link Receiver#reachable}, or else after its retry interval.
   */
  boolean send(Packet packet);

  /**
   * Whether agents can send to each other. If the controller's transport says no, trees are off.
   */
  default boolean connectsAgents() {
    return true;
  }

  /**
   * Whether every packet between an agent and the controller that {@link #send} accepts arrives,
   * unless {@link Receiver#reachable} is called afterwards, as it is for a new connection. It is
   * asked on an agent's loop. If so, the end of a job is acknowledged with the next packet to its
   * node, and not with one of its own. Should such a packet be lost all the same, that end is heard
   * late, after the agent's next heartbeat.
   */
  default boolean isReliable() {
    return false;
  }

  /**
   * How many ends are open under a node's address, or empty if the transport cannot be sure. The
   * controller asks on its loop when a new agent of that node appears. With one end, the new agent
   * takes over at once. Otherwise the registered agent is given time to answer, and more of it if
   * there are known to be several. So a transport that lets several be open should send each packet
   * for the node to all of them.
   */
  default OptionalInt ends(Address node) {
    return OptionalInt.empty();
  }

  /**
   * Tells the controller's transport that its store fails, or works again. Meanwhile a standby may
   * take over unnoticed, so peers that know of other controllers should try them now and then.
   */
  default void storeFailing(boolean failing) {}

  /**
   * Gives the controller's or an agent's transport all revocations, at most one for each holder.
   * From now on it delivers nothing that came with those keys, and it ends their connections. It is
   * called on the loop, or before {@link #open}, and may repeat. It must not block or throw.
   *
   * @return whether this transport has keys that can be revoked. If not, {@link
   *     dev.muster.api.Scheduler#revoke} is refused.
   */
  default boolean revoke(List<Revocation> all) {
    return false;
  }

  /** Stops delivering. Called once, when the machine closes. */
  @Override
  void close();

  /**
   * Muster's side of a transport. Its methods may be called on any thread, and do not block. Only
   * Muster implements it, so methods may be added.
   */
  interface Receiver {
    /**
     * Hands over a packet whose {@link Packet#peer()} is its authenticated sender. Its array is
     * read after the call, so it must not be reused.
     *
     * @return false if it was dropped because the machine is overloaded or closed
     */
    boolean receive(Packet packet);

    /** Says that a peer has connected, or can take packets again. */
    void reachable(Address peer);
  }
}
