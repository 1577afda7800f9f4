package dev.muster.process.keeper.detached;

import static java.util.Objects.requireNonNull;

import dev.muster.process.linux.Fds;
import java.io.IOException;
import java.net.SocketException;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.CancelledKeyException;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Frames over a Unix socket. Any thread may send without waiting: what the socket does not take at
 * once is written by the thread that reads. Every frame answers another or is awaited, which bounds
 * them.
 */
final class Connection implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Connection.class);
  private static final int BUFFER_BYTES = 128 << 10;

  /** Something to do with a socket's address. */
  interface AddressUse {
    void accept(UnixDomainSocketAddress address) throws IOException;
  }

  private final SocketChannel channel;
  private final int maxFrameBytes;
  private final ByteBuffer in = ByteBuffer.allocateDirect(BUFFER_BYTES).flip();
  private final ByteBuffer out = ByteBuffer.allocateDirect(BUFFER_BYTES).flip();
  private final Queue<ByteBuffer> unsent = new ArrayDeque<>();
  private final Selector selector;
  private final SelectionKey key;
  private long queuedBytes;
  private long writtenBytes;
  private boolean writeFailed;
  private boolean closed;
  private volatile boolean readToEnd;

  /** Takes over the channel, unless it throws. */
  Connection(SocketChannel channel, int maxFrameBytes) throws IOException {
    this.channel = channel;
    this.maxFrameBytes = maxFrameBytes;
    // A channel that does not block is also not closed by a sender's interrupt.
    channel.configureBlocking(false);
    selector = Selector.open();
    key = channel.register(selector, SelectionKey.OP_READ);
  }

  /** An address holds about 100 bytes, so it names the socket by way of its open directory. */
  static void withAddress(Path socket, AddressUse use) throws IOException {
    int directory = Fds.open(requireNonNull(socket.getParent()), Fds.O_PATH);
    try {
      use.accept(
          UnixDomainSocketAddress.of("/proc/self/fd/" + directory + "/" + socket.getFileName()));
    } finally {
      Fds.close(directory);
    }
  }

  /** Returns whether the kernel has all of the frame, which then survives this process's death. */
  synchronized boolean send(FrameWriter frame) {
    ByteBuffer bytes = frame.finish();
    queuedBytes += bytes.remaining();
    if (closed || writeFailed) {
      return false;
    }
    boolean congested = out.hasRemaining();
    unsent.add(bytes);
    if (!congested && !flush()) {
      selector.wakeup();
    }
    return writtenBytes == queuedBytes;
  }

  /**
   * Sends a frame, and waits until the kernel has all of it or the other side has gone. Returns
   * false if this side closed the connection before that. The thread that reads must not call it.
   */
  synchronized boolean sendAndWait(FrameWriter frame) throws InterruptedException {
    send(frame);
    long end = queuedBytes;
    while (writtenBytes < end && !closed && !writeFailed) {
      wait();
    }
    return writtenBytes >= end || writeFailed || readToEnd;
  }

  /** Whether the other side has gone, and everything that it had sent has been read. */
  boolean wasReadToEnd() {
    return readToEnd;
  }

  /** Writes as much as the socket takes, and says whether that leaves nothing. */
  private synchronized boolean flush() {
    try {
      while (!closed && !writeFailed && (out.hasRemaining() || gather())) {
        writtenBytes += channel.write(out);
        if (out.hasRemaining()) {
          return false;
        }
      }
    } catch (IOException e) {
      writeFailed = true; // The reader sees the end too, after all that the other side had sent.
      unsent.clear();
    } finally {
      notifyAll();
    }
    return true;
  }

  private boolean gather() {
    out.clear();
    for (ByteBuffer frame; out.hasRemaining() && (frame = unsent.peek()) != null; ) {
      int count = Math.min(frame.remaining(), out.remaining());
      out.put(frame.array(), frame.arrayOffset() + frame.position(), count);
      if (!frame.position(frame.position() + count).hasRemaining()) {
        unsent.remove();
      }
    }
    return out.flip().hasRemaining();
  }

  /** The next frame, or null once the other side has gone. For one thread. */
  @Nullable Frame read() {
    byte[] header = new byte[Integer.BYTES];
    if (!fill(header)) {
      return null;
    }
    int length = ByteBuffer.wrap(header).getInt();
    if (length < 0 || length > maxFrameBytes) {
      throw new IllegalArgumentException(
          "a frame of " + length + " bytes is over the limit of " + maxFrameBytes);
    }
    byte[] bytes = new byte[length];
    return fill(bytes) ? new Frame(bytes) : null;
  }

  private boolean fill(byte[] bytes) {
    for (int done = 0; done < bytes.length; ) {
      if (!in.hasRemaining() && !refill()) {
        return false;
      }
      int count = Math.min(in.remaining(), bytes.length - done);
      in.get(bytes, done, count);
      done += count;
    }
    return true;
  }

  private boolean refill() {
    in.clear();
    try {
      key.interestOps(SelectionKey.OP_READ | (flush() ? 0 : SelectionKey.OP_WRITE));
      selector.select(ready -> {});
      readToEnd = channel.read(in) < 0;
      return !readToEnd;
    } catch (SocketException reset) {
      readToEnd = true; // The kernel reports a reset only after all that it had received.
      return false;
    } catch (IOException | CancelledKeyException | ClosedSelectorException closedHere) {
      return false;
    } finally {
      in.flip();
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    notifyAll();
    try (selector) {
      channel.close();
    } catch (IOException e) {
      LOG.debug("Cannot close a keeper's socket", e);
    }
  }
}
