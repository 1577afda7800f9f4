package dev.muster.netty;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.ssl.SslHandler;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import org.jspecify.annotations.Nullable;

/**
 * Lets a sender encrypt a small packet and write it to a quiet socket itself. To wake the channel's
 * thread and pass through its pipeline takes several times as long.
 *
 * <p>TLS records must reach the socket in the order in which they were made. So the channel's
 * thread holds the lock whenever it may make one, which includes reading, and a sender writes only
 * if the lock is free and Netty has nothing left to write. This is the first handler of the
 * pipeline.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A void promise's failure goes to exceptionCaught.
final class DirectWriter extends ChannelInboundHandlerAdapter {
  static final int MAX_BYTES = 4096;

  private final ReentrantLock lock = new ReentrantLock();
  private final NumberedChannels.Stream channel;
  private final SSLEngine engine;
  private final Buffers buffers;
  private final ChannelHandlerContext context;

  /** The end of a record that the socket did not take. */
  private @Nullable ByteBuf rest;

  private boolean stopped;
  private volatile boolean wrote;

  /** What the connections of one transport share, and one sender at a time uses. */
  static final class Buffers {
    /** A sender with much to send leaves nearly all of it to the channels' threads. */
    static final long PAUSE_NANOS = 100_000;

    /** The JDK's engine refuses less room than its largest record takes. */
    private static final int RECORD_BYTES = 24 << 10;

    private final ByteBuffer frame = ByteBuffer.allocateDirect(Integer.BYTES + MAX_BYTES);
    private final ByteBuffer records = ByteBuffer.allocateDirect(RECORD_BYTES);
    private final AtomicBoolean taken = new AtomicBoolean();
    private volatile long freeAt = System.nanoTime();

    private boolean take() {
      return System.nanoTime() - freeAt >= 0 && taken.compareAndSet(false, true);
    }

    private void giveBack() {
      freeAt = System.nanoTime() + PAUSE_NANOS;
      taken.set(false);
    }
  }

  /** Joins the pipeline of a channel whose handshake is over. */
  DirectWriter(NumberedChannels.Stream channel, Buffers buffers) {
    this.channel = channel;
    this.buffers = buffers;
    this.engine = channel.pipeline().get(SslHandler.class).engine();
    this.context = channel.pipeline().addFirst(this).firstContext();
  }

  /** Returns false if the packet is left to the channel's thread. Any thread; never waits. */
  boolean tryWrite(byte[] packet) {
    if (packet.length > MAX_BYTES || !lock.tryLock()) {
      return false;
    }
    try {
      if (lock.getHoldCount() > 1
          || stopped
          || rest != null
          || !channel.isFlushed()
          || !buffers.take()) {
        return false;
      }
      write(packet);
      return true;
    } finally {
      lock.unlock();
    }
  }

  private void write(byte[] packet) {
    try {
      ByteBuffer records = encrypt(buffers.frame.clear().putInt(packet.length).put(packet).flip());
      channel.socket().write(records);
      wrote = true;
      if (records.hasRemaining()) {
        rest = Unpooled.copiedBuffer(records);
        channel.eventLoop().execute(() -> exclusively(() -> {}));
      }
    } catch (IOException e) {
      stopped = true;
      // Not on this thread, which holds its link's lock.
      channel.eventLoop().execute(() -> report(e));
    } finally {
      buffers.giveBack();
    }
  }

  /** A closed channel loses its handlers, and Netty warns of a failure that reaches none. */
  private void report(IOException failure) {
    if (channel.isOpen()) {
      channel.pipeline().fireExceptionCaught(failure);
    }
  }

  private ByteBuffer encrypt(ByteBuffer frame) throws IOException {
    ByteBuffer records = buffers.records.clear();
    while (frame.hasRemaining()) { // The engine may first make a record of its own, for a new key.
      SSLEngineResult result = engine.wrap(frame, records);
      if (result.getStatus() != SSLEngineResult.Status.OK || result.bytesProduced() == 0) {
        throw new ClosedChannelException();
      }
    }
    return records.flip();
  }

  /** Runs, on the channel's thread, what may write to the channel. */
  void exclusively(Runnable action) {
    enter();
    try {
      action.run();
    } finally {
      lock.unlock();
    }
  }

  /** Leaves all further writing to the channel's thread, which calls this. */
  void stop() {
    exclusively(() -> stopped = true);
  }

  /** Whether it has written since it was last asked. */
  boolean pollActivity() {
    boolean active = wrote;
    wrote = false;
    return active;
  }

  @Override
  public void channelRead(ChannelHandlerContext unused, Object bytes) {
    enter();
    try {
      context.fireChannelRead(bytes);
    } finally {
      lock.unlock();
    }
  }

  @SuppressWarnings("LockNotBeforeTry") // Its callers unlock.
  private void enter() {
    lock.lock();
    ByteBuf due = rest;
    if (due != null) {
      rest = null;
      context.writeAndFlush(due, context.voidPromise());
    }
  }
}
