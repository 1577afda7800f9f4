package dev.muster.netty;

import dev.muster.api.spi.Address;
import dev.muster.api.spi.Packet.Lane;
import io.netty.util.concurrent.Future;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One lane to one peer: the packets that wait for it, and the connections that may carry them.
 * Thread-safe; it calls the receiver only outside its lock.
 *
 * <p>It has at most one connection that it dialled and one that it accepted. Both are read. A newly
 * accepted one takes over the writing, since it proves that the peer is there now, while an older
 * one may be half-open. So two ends that dial each other at once need not agree on a winner.
 */
final class Link {
  static final int MAX_QUEUED_BYTES = 16 << 20;

  /** What a queued packet costs beyond its bytes, so that empty ones are bounded too. */
  private static final int PACKET_OVERHEAD = 32;

  /** A controller that restarts is missed this often before anyone is told. */
  private static final int ROUTINE_FAILURES = 5;

  enum Kind {
    /** To the controller: dialled at once, and again whenever it is lost. */
    KEPT,
    /** To a node, from a node or a client: dialled when there is something to send. */
    ON_DEMAND,
    /** To a peer that this end never dials. */
    ACCEPTED
  }

  enum Offer {
    TAKEN,
    REFUSED,
    /** The link has left the switchboard, so ask that again. */
    RETIRED
  }

  private final Switchboard board;
  private final Address peer;
  private final Lane lane;
  private final long instance;
  private final Kind kind;
  private Deque<byte[]> queue = new ArrayDeque<>();
  private long queuedBytes;
  private boolean owesReachable;

  private @Nullable Connection dialled;
  private @Nullable Connection accepted;

  /** While this is false, the writer has asked for a packet and found the queue empty. */
  private boolean writerIsAwake;

  /** A connection is on its way, so packets wait for it. */
  private boolean awaited;

  private boolean backingOff;
  private @Nullable Future<?> timer;
  private int failures;
  private int controllerChoice;
  private long stayUntil = System.nanoTime();
  private boolean retired;

  Link(Switchboard board, Address peer, Lane lane, long instance, Kind kind) {
    this.board = board;
    this.peer = peer;
    this.lane = lane;
    this.instance = instance;
    this.kind = kind;
  }

  Address peer() {
    return peer;
  }

  Lane lane() {
    return lane;
  }

  /** Which of the peer's transports it leads to, at the controller. Elsewhere it is 0. */
  long instance() {
    return instance;
  }

  synchronized boolean isConnected() {
    return writer() != null;
  }

  synchronized Optional<Connection> connection() {
    return Optional.ofNullable(writer());
  }

  private @Nullable Connection writer() {
    return accepted != null ? accepted : dialled;
  }

  synchronized Offer offer(byte[] packet) {
    if (retired) {
      return Offer.RETIRED;
    }
    if (writer() == null && !awaited && !dialOnDemand()) {
      retireIfUnused();
      return Offer.REFUSED;
    }
    if (queuedBytes >= MAX_QUEUED_BYTES) {
      owesReachable = true;
      return Offer.REFUSED;
    }
    Connection writer = writer();
    if (writer != null && !writerIsAwake && writer.tryWrite(packet)) {
      return Offer.TAKEN;
    }
    queue.addLast(packet);
    queuedBytes += packet.length + PACKET_OVERHEAD;
    if (!writerIsAwake) {
      wakeWriter();
    }
    return Offer.TAKEN;
  }

  private void wakeWriter() {
    Connection writer = writer();
    writerIsAwake = writer != null;
    if (writer != null) {
      writer.wake();
    }
  }

  /** The next packet for this connection. After a null, it is woken when there is one. */
  byte @Nullable [] poll(Connection connection) {
    byte[] packet;
    synchronized (this) {
      if (connection != writer()) {
        return null;
      }
      packet = queue.pollFirst();
      if (packet == null) {
        writerIsAwake = false;
        return null;
      }
      queuedBytes -= packet.length + PACKET_OVERHEAD;
      if (!owesReachable || queuedBytes > MAX_QUEUED_BYTES / 2) {
        return packet;
      }
      owesReachable = false;
    }
    board.reachable(peer);
    return packet;
  }

  /** Returns false if the link is retired. */
  synchronized boolean attach(Connection connection) {
    if (retired) {
      return false;
    }
    if (connection.peer().dialled()) {
      dialled = connection;
      awaited = false;
    } else {
      if (accepted != null) {
        accepted.supersede();
      }
      accepted = connection;
      awaited &= kind != Kind.ACCEPTED;
    }
    backingOff = false;
    cancelTimer();
    wakeWriter();
    return true;
  }

  /** Stops using a connection. May be repeated. */
  synchronized void detach(Connection connection) {
    if (connection == dialled) {
      dialled = null;
    } else if (connection == accepted) {
      accepted = null;
    } else {
      return;
    }
    wakeWriter();
    if (writer() != null || awaited) {
      return;
    }
    if (kind == Kind.KEPT) {
      // Only a connection that lasted ends the back-off, or one that is always dropped would spin.
      if (connection.age().compareTo(Timing.MAX_BACK_OFF) > 0) {
        failures = 0;
      }
      backOff();
    } else if (queue.isEmpty() || !dialOnDemand()) {
      retireIfUnused();
    }
  }

  /** Detaches an idle connection, unless it is needed. */
  synchronized boolean letGo(Connection connection) {
    if (kind == Kind.KEPT || !queue.isEmpty()) {
      return false;
    }
    detach(connection);
    return true;
  }

  /** Lets packets wait for a peer that is known to be dialling. Returns false if it is retired. */
  synchronized boolean expect() {
    if (!retired && writer() == null && !awaited) {
      awaited = true;
      setTimer(board.timing().handshake(), this::stopExpecting);
    }
    return !retired;
  }

  private synchronized void stopExpecting() {
    awaited = false;
    retireIfUnused();
  }

  /**
   * The controller stands still, and a standby may have taken over. Returns whether to hang up. If
   * no other answers, the link comes back and stays for a while, so that it can learn what is
   * wrong.
   */
  synchronized boolean tryAnotherController() {
    long now = System.nanoTime();
    if (kind != Kind.KEPT || !board.knowsSeveralControllers() || now - stayUntil < 0) {
      return false;
    }
    stayUntil = now + board.timing().tick().multipliedBy(2).toNanos();
    controllerChoice++;
    failures = 0;
    return true;
  }

  /** Dialling a host that has fallen silent would only use up another deadline. */
  synchronized void preferNextController() {
    controllerChoice++;
  }

  synchronized void dialController() {
    if (awaited || writer() != null) {
      return; // Its timer had fired when another was set.
    }
    backingOff = false;
    board
        .controller(controllerChoice)
        .ifPresentOrElse(target -> dial(target, failures < ROUTINE_FAILURES), this::backOff);
  }

  /** Starts the back-off anew, since the controller has moved. */
  synchronized void hurry() {
    failures = 0;
    if (kind == Kind.KEPT && backingOff) {
      backOff();
    }
  }

  private boolean dialOnDemand() {
    if (kind == Kind.ON_DEMAND && !backingOff) {
      board.locate(peer.name()).ifPresent(target -> dial(target, false));
    }
    return awaited;
  }

  private void dial(InetSocketAddress target, boolean routine) {
    if (!board.isClosed()) {
      awaited = true;
      board.dial(new Handshake.Dial(this, target, routine));
    }
  }

  synchronized void dialFailed() {
    awaited = false;
    controllerChoice++;
    if (writer() == null) {
      backOff();
    }
  }

  private void backOff() {
    queue = new ArrayDeque<>();
    queuedBytes = 0;
    backingOff = true;
    setTimer(
        Timing.backOff(failures++), kind == Kind.KEPT ? this::dialController : this::endBackOff);
  }

  private synchronized void endBackOff() {
    backingOff = false;
    retireIfUnused();
  }

  private void retireIfUnused() {
    if (kind != Kind.KEPT && writer() == null && !awaited && !backingOff) {
      retired = true;
      board.forget(this);
    }
  }

  private void setTimer(Duration delay, Runnable action) {
    cancelTimer();
    if (!board.isClosed()) {
      timer = board.schedule(delay, action);
    }
  }

  synchronized void cancelTimer() {
    if (timer != null) {
      timer.cancel(false);
      timer = null;
    }
  }
}
