package dev.muster.netty;

import dev.muster.api.spi.Address;
import dev.muster.api.spi.Packet;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPromise;
import io.netty.channel.socket.SocketChannel;
import io.netty.util.concurrent.Future;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * An authenticated socket that carries one lane to and from one peer. Apart from {@link #wake},
 * {@link #tryWrite}, {@link #tell} and {@link #supersede}, everything runs on its channel's thread.
 *
 * <p>Each end pings on its own tick, unasked, so an end that has stopped reading is still seen to
 * be alive. Silence is counted in ticks and not in time, so an end that was paused blames nobody.
 *
 * <p>An idle connection ends without loss: the dialler stops using it and says goodbye, and goes on
 * reading until the other end has finished its frame and closed.
 */
@SuppressWarnings("FutureReturnValueIgnored") // Netty's closes and timers have no result to check.
final class Connection extends ChannelDuplexHandler {
  private static final long PAUSE_MILLIS = 10;

  private final Switchboard board;
  private final SocketChannel channel;
  private final Peer peer;
  private final Identity holder;
  private final Quotas.Quota quota;
  private final FrameReader reader;
  private final DirectWriter direct;
  private final Deque<ByteBuf> unread = new ArrayDeque<>();
  private final long start = System.nanoTime();

  @SuppressWarnings("NullAway.Init") // These four are set when it joins the pipeline.
  private ChannelHandlerContext context;

  @SuppressWarnings("NullAway.Init")
  private FrameWriter writer;

  @SuppressWarnings("NullAway.Init")
  private Link link;

  @SuppressWarnings("NullAway.Init")
  private Future<?> ticker;

  /** At the controller, where the peer has said that it listens. */
  volatile @Nullable InetSocketAddress listensAt;

  private @Nullable Packet refused;
  private boolean noteFollows;
  private long ticks;
  private int silentTicks;
  private int idleTicks;
  private boolean writing;
  private boolean saidGoodbye;
  private boolean heardGoodbye;
  private boolean ended;

  /** What the handshake found out. */
  record Peer(
      Address address,
      long instance,
      Packet.Lane lane,
      Validity key,
      Tls ownKey,
      Handshake.@Nullable Dial dial) {
    boolean dialled() {
      return dial != null;
    }
  }

  Connection(Switchboard board, NumberedChannels.Stream channel, Peer peer, Quotas.Quota quota) {
    this.board = board;
    this.channel = channel;
    this.peer = peer;
    this.holder = Identity.of(peer.address());
    this.quota = quota;
    this.reader = new FrameReader(quota);
    this.direct = new DirectWriter(channel, board.directBuffers());
  }

  Peer peer() {
    return peer;
  }

  Duration age() {
    return Duration.ofNanos(System.nanoTime() - start);
  }

  /** Says that the link has packets. */
  void wake() {
    channel.eventLoop().execute(this::writePackets);
  }

  /** As {@link DirectWriter#tryWrite}, and only while the link has given it no other packet. */
  boolean tryWrite(byte[] packet) {
    return direct.tryWrite(packet);
  }

  /** Sends a {@link NodeLocator}'s note. */
  void tell(String note) {
    channel
        .eventLoop()
        .execute(
            () -> {
              writer.note(note);
              writePackets();
            });
  }

  /** Closes it because the same peer has connected again. */
  void supersede() {
    channel.eventLoop().execute(this::end);
  }

  @Override
  public void handlerAdded(ChannelHandlerContext added) {
    context = added;
    writer = new FrameWriter(added, () -> link.poll(this));
    long tick = board.timing().tick().toNanos();
    ticker = added.executor().scheduleWithFixedDelay(this::tick, tick, tick, TimeUnit.NANOSECONDS);
    if (board.standsStill()) {
      // After the preamble, which is yet to be written, and before any packet.
      added.executor().execute(() -> signal(FrameReader.STANDSTILL));
    }
    link = board.attach(this);
    board.reachable(peer.address());
  }

  private void signal(int signal) {
    direct.exclusively(() -> writer.signal(signal));
  }

  private void writePackets() {
    direct.exclusively(this::writeSome);
  }

  private void writeSome() {
    if (writing || ended) {
      return; // A flush reports writability from within the write.
    }
    writing = true;
    try {
      if (writer.writeSome()) {
        wake();
      } else if (heardGoodbye && !writer.isBusy()) {
        end();
      }
    } finally {
      writing = false;
    }
  }

  @Override
  public void channelWritabilityChanged(ChannelHandlerContext unused) {
    if (channel.isWritable()) {
      wake();
    }
  }

  @Override
  public void channelRead(ChannelHandlerContext unused, Object bytes) {
    silentTicks = 0;
    unread.addLast((ByteBuf) bytes);
    if (refused == null) {
      readFrames();
    }
  }

  private void readFrames() {
    try {
      while (refused == null && !ended && !unread.isEmpty()) {
        switch (reader.read(unread.getFirst())) {
          case NOTHING -> unread.removeFirst().release();
          case PING -> {}
          case STANDSTILL -> {
            if (link.tryAnotherController()) {
              end();
            }
          }
          case GOODBYE -> {
            heardGoodbye = true;
            link.detach(this);
            wake();
          }
          case NOTE -> noteFollows = true;
          case PACKET -> {
            if (noteFollows) {
              noteFollows = false;
              board.locator().hear(this, channel.remoteAddress().getAddress(), reader.take());
            } else {
              deliver(Packet.of(peer.address(), peer.lane(), reader.take()));
            }
          }
        }
      }
    } catch (Trouble trouble) {
      fail(trouble);
    }
    if (ended) {
      releaseUnread();
    }
  }

  /** Keeps a packet that the receiver refuses, and lets TCP hold the sender back meanwhile. */
  private void deliver(Packet packet) {
    idleTicks = 0;
    if (!endIfRevoked() && !board.deliver(packet)) {
      refused = packet;
      channel.config().setAutoRead(false);
      channel.eventLoop().schedule(() -> resume(packet), PAUSE_MILLIS, TimeUnit.MILLISECONDS);
    }
  }

  private void resume(Packet packet) {
    refused = null;
    if (!ended) {
      silentTicks = 0;
      deliver(packet);
      readFrames();
      channel.config().setAutoRead(refused == null);
    }
  }

  private void tick() {
    boolean wrote = direct.pollActivity();
    if (writer.pollActivity() || wrote || writer.isBusy() || reader.isInsidePacket()) {
      idleTicks = 0;
    }
    Timing timing = board.timing();
    if (ticks++ % Timing.TICKS_PER_EXPIRY_WARNING == 0) {
      warnOfExpiry();
    }
    if (Instant.now().isAfter(peer.key().expiry())) {
      fail(Trouble.expired(holder, peer.key().expiry()));
    } else if (!peer.ownKey().equals(board.key().context())) {
      end(); // The peer has seen a key that will expire, and the next connection shows the new one.
    } else if (refused == null && ++silentTicks > timing.silentTicks()) {
      link.preferNextController();
      long millis = timing.tick().multipliedBy(timing.silentTicks()).toMillis();
      fail(new Trouble(Trouble.Kind.TIMEOUT, "it has been silent for " + millis + " ms"));
    } else if (!saidGoodbye && !writer.isBusy()) {
      saidGoodbye = peer.dialled() && ++idleTicks > timing.idleTicks() && link.letGo(this);
      int ping = board.standsStill() ? FrameReader.STANDSTILL : FrameReader.PING;
      signal(saidGoodbye ? FrameReader.GOODBYE : ping);
    }
  }

  /** The controller's log tells of nodes' keys too, since nobody reads the log of every node. */
  private void warnOfExpiry() {
    if (board.isController()
        && !peer.address().isClient()
        && peer.lane() == Packet.Lane.CONTROL
        && peer.key().endsSoon(Instant.now())) {
      board
          .warnings()
          .warn(
              "will lose " + holder,
              new Trouble(Trouble.Kind.PEER_EXPIRY, "its key expires at " + peer.key().expiry()));
    }
  }

  @Override
  public void userEventTriggered(ChannelHandlerContext unused, Object event) {
    if (event instanceof Revoked) {
      endIfRevoked();
    } else if (event == Sockets.Event.CONTROLLERS_CHANGED && board.isOutdated(peer.dial())) {
      end();
    }
  }

  private boolean endIfRevoked() {
    boolean revoked = board.revoked().includes(holder, peer.key());
    if (revoked) {
      fail(Trouble.revoked(holder));
    }
    return revoked;
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext unused, Throwable cause) {
    fail(Trouble.of(cause));
  }

  private void fail(Trouble trouble) {
    String action = "dropped its connection with " + holder;
    if (ended || trouble.kind() == Trouble.Kind.NETWORK || board.isClosed()) {
      board.warnings().note(action, trouble);
    } else {
      board.warnings().warn(action, trouble);
    }
    end();
  }

  /** The transport is closing: what the socket takes at once still goes out. */
  @Override
  public void close(ChannelHandlerContext unused, ChannelPromise promise) {
    direct.stop();
    writePackets();
    context.close(promise);
  }

  @Override
  public void channelInactive(ChannelHandlerContext unused) {
    end();
    releaseUnread();
  }

  private void end() {
    if (!ended) {
      ended = true;
      direct.stop();
      ticker.cancel(false);
      reader.discard();
      quota.leave();
      link.detach(this);
      context.close();
    }
  }

  private void releaseUnread() {
    while (!unread.isEmpty()) {
      unread.removeFirst().release();
    }
  }
}
