package dev.muster.netty;

import static java.util.Objects.requireNonNull;

import dev.muster.api.spi.Packet;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslHandshakeCompletionEvent;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Takes a new socket through TLS and the preambles under one deadline, and then gives way to a
 * {@link Connection}. In TLS 1.3 a dialler finishes before its certificate is judged, so it sends
 * no packet until its preamble has been answered.
 */
@SuppressWarnings(
    "FutureReturnValueIgnored") // A failed write or close ends in channelUnregistered.
final class Handshake extends ChannelInboundHandlerAdapter {
  private final Switchboard board;
  private final SslHandler tls;
  private final Tls ownKey;
  private final @Nullable Dial dial;
  private final Runnable onOver;
  private final ByteBuffer preamble = ByteBuffer.allocate(Preamble.BYTES);
  private @Nullable Future<?> deadline;
  private String action = "";
  private boolean greeted;
  private boolean over;

  /**
   * An attempt to reach a peer.
   *
   * @param routine whether it is too early to warn that nobody answers
   */
  record Dial(Link link, InetSocketAddress target, boolean routine) {
    String failure() {
      return "cannot reach " + Identity.of(link.peer()) + " at " + Sockets.text(target);
    }
  }

  Handshake(Switchboard board, SslHandler tls, Tls ownKey, @Nullable Dial dial, Runnable onOver) {
    this.board = board;
    this.tls = tls;
    this.ownKey = ownKey;
    this.dial = dial;
    this.onOver = onOver;
  }

  @Override
  public void handlerAdded(ChannelHandlerContext context) {
    action =
        dial != null
            ? dial.failure()
            : "refused a connection from " + context.channel().remoteAddress();
    long millis = board.timing().handshake().toMillis();
    Runnable expire =
        () -> fail(context, new Trouble(Trouble.Kind.TIMEOUT, "no handshake in " + millis + " ms"));
    deadline = context.executor().schedule(expire, millis, TimeUnit.MILLISECONDS);
  }

  @Override
  public void userEventTriggered(ChannelHandlerContext context, Object event) {
    if (event == Sockets.Event.CONTROLLERS_CHANGED && board.isOutdated(dial)) {
      fail(context, new Trouble(Trouble.Kind.NETWORK, "the controller has moved"));
    }
    if (over || !(event instanceof SslHandshakeCompletionEvent completion)) {
      return;
    }
    if (!completion.isSuccess()) {
      fail(context, Trouble.of(completion.cause()));
    } else if (dial != null && !greeted) {
      greeted = true; // Netty 4.1.48 reports the end of a TLS 1.3 handshake twice.
      try {
        authenticate();
        greet(context, dial.link().lane());
      } catch (IOException | CertificateException e) {
        fail(context, Trouble.of(e));
      }
    }
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) {
    ByteBuf in = (ByteBuf) message;
    try {
      while (!over && in.isReadable()) {
        preamble.put(in.readByte());
        if (!preamble.hasRemaining()) {
          establish(context);
          context.fireChannelRead(in.retain());
          return;
        }
      }
    } catch (IOException | CertificateException e) {
      fail(context, Trouble.of(e));
    } finally {
      in.release();
    }
  }

  private void establish(ChannelHandlerContext context) throws IOException, CertificateException {
    Identity identity = authenticate();
    Validity key = Validity.of(certificate());
    if (board.revoked().includes(identity, key)) {
      if (dial == null) {
        context.channel().writeAndFlush(Unpooled.wrappedBuffer(Preamble.revoked()));
      }
      throw Trouble.revoked(identity);
    }
    Preamble theirs;
    try {
      theirs = Preamble.decode(preamble.array(), identity);
    } catch (Trouble trouble) {
      if (dial == null) {
        greet(context, Packet.Lane.CONTROL); // So that another version can name the mismatch too.
      }
      throw trouble;
    }
    Connection.Peer peer =
        new Connection.Peer(
            identity.address(theirs.instance()),
            theirs.instance(),
            dial != null ? dial.link().lane() : theirs.lane(),
            key,
            ownKey,
            dial);
    Quotas.Quota quota = board.quotas().enter(identity);
    finish();
    context
        .pipeline()
        .replace(
            this,
            null,
            new Connection(board, (NumberedChannels.Stream) context.channel(), peer, quota));
    if (dial == null) {
      // Still ahead of any packet, since the connection writes only from a task of its own.
      greet(context, theirs.lane());
    }
  }

  private X509Certificate certificate() throws IOException {
    return (X509Certificate) tls.engine().getSession().getPeerCertificates()[0];
  }

  private Identity authenticate() throws IOException, CertificateException {
    X509Certificate certificate = certificate();
    certificate.checkValidity(); // TLS does not look again when a session is resumed.
    Identity identity = Identity.of(certificate);
    if (dial != null ? !identity.equals(Identity.of(dial.link().peer())) : !identity.dials()) {
      throw new Trouble(Trouble.Kind.IDENTITY, "the certificate there is that of " + identity);
    }
    return identity;
  }

  private void greet(ChannelHandlerContext context, Packet.Lane lane) {
    byte[] bytes = new Preamble(lane, board.instance()).encode();
    context.channel().writeAndFlush(Unpooled.wrappedBuffer(bytes));
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    fail(context, Trouble.of(cause));
  }

  @Override
  public void channelUnregistered(ChannelHandlerContext context) {
    fail(context, Trouble.hungUp());
  }

  private void fail(ChannelHandlerContext context, Trouble trouble) {
    if (over) {
      return;
    }
    finish();
    boolean routine =
        trouble.kind() == Trouble.Kind.NETWORK
            && (dial == null || dial.routine() || board.isOutdated(dial));
    if (routine || board.isClosed()) {
      board.warnings().note(action, trouble);
    } else {
      board.warnings().warn(action, trouble);
    }
    context.close();
    if (dial != null) {
      board.dialFailed(dial, trouble);
    }
  }

  private void finish() {
    over = true;
    requireNonNull(deadline).cancel(false);
    onOver.run();
  }
}
