package dev.muster.process.keeper.detached;

import static java.util.Objects.requireNonNull;

import dev.muster.process.linux.Fds;
import dev.muster.process.threads.Deadline;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.CancelledKeyException;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.Map;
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

  /** How long a keeper's news waits for a frame that it can share a write and a wake-up with. */
  private static final Duration LINGER = Duration.ofMillis(10);

  /** Something to do with a socket's address. */
  interface AddressUse {
    void accept(UnixDomainSocketAddress address) throws IOException;
  }

  private final SocketChannel channel;
  private final int maxFrameBytes;
  private final Duration linger;
  private final ByteBuffer in = ByteBuffer.allocateDirect(BUFFER_BYTES).flip();
  private final ByteBuffer out = ByteBuffer.allocateDirect(BUFFER_BYTES).flip();
  private final Queue<ByteBuffer> unsent = new ArrayDeque<>();
  private final Selector selector;
  private final SelectionKey key;

  /** What the thread that reads is to run, by the time at which each is due. */
  private final Map<Runnable, Deadline> lingering = new LinkedHashMap<>();

  private final Runnable flushSoon = this::flushOrLeaveToReader;
  private boolean readerWakesSoon;
  private boolean writeFailed;
  private boolean closed;

  /** Takes over the channel, unless it throws. */
  Connection(SocketChannel channel, int maxFrameBytes) throws IOException {
    this(channel, maxFrameBytes, LINGER);
  }

  /** The same for an end whose frames may wait for another time. */
  Connection(SocketChannel channel, int maxFrameBytes, Duration linger) throws IOException {
    this.linger = linger;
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

  /** Sends a frame, after those that wait for one. */
  synchronized void send(FrameWriter frame) {
    sendWithNext(frame);
    flushOrLeaveToReader();
  }

  /** Adds a frame to the write of another, which must follow at once. */
  synchronized void sendWithNext(FrameWriter frame) {
    if (!closed && !writeFailed) {
      unsent.add(frame.finish());
    }
  }

  /** Sends a frame with the next one, or after the linger. It is lost if this JVM dies first. */
  synchronized void sendSoon(FrameWriter frame) {
    sendWithNext(frame);
    linger(flushSoon);
  }

  /** Has the thread that reads run an action after the linger. It must not block. */
  synchronized void linger(Runnable action) {
    lingering.putIfAbsent(action, Deadline.after(linger));
    if (!readerWakesSoon) {
      selector.wakeup();
    }
  }

  /** The action may be running already. */
  synchronized void cancel(Runnable action) {
    lingering.remove(action);
  }

  private synchronized void flushOrLeaveToReader() {
    lingering.remove(flushSoon);
    boolean congested = out.hasRemaining();
    if (!congested && !flush()) {
      selector.wakeup();
    }
  }

  /** Writes as much as the socket takes, and says whether that leaves nothing. */
  private synchronized boolean flush() {
    try {
      while (!closed && !writeFailed && (out.hasRemaining() || gather())) {
        channel.write(out);
        if (out.hasRemaining()) {
          return false;
        }
      }
    } catch (IOException e) {
      writeFailed = true; // The reader sees the end too, after all that the other side had sent.
      unsent.clear();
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
      for (boolean busy = true; ; busy = false) {
        for (Runnable due; (due = takeDue()) != null; ) {
          due.run();
        }
        if (selector.select(ready -> {}, prepareToWait(busy)) > 0) {
          return channel.read(in) >= 0;
        }
      }
    } catch (IOException | CancelledKeyException | ClosedSelectorException gone) {
      return false;
    } finally {
      in.flip();
    }
  }

  private synchronized @Nullable Runnable takeDue() {
    var first = lingering.entrySet().iterator();
    Map.Entry<Runnable, Deadline> oldest = first.hasNext() ? first.next() : null;
    if (oldest == null || !oldest.getValue().hasPassed()) {
      return null;
    }
    first.remove();
    return oldest.getKey();
  }

  /**
   * Returns how many milliseconds to wait, or 0 for no limit. What has just been read is likely to
   * make something linger, and a limit then spares the reader a wake-up.
   */
  private synchronized long prepareToWait(boolean busy) {
    boolean congested = out.hasRemaining() && !flush();
    key.interestOps(SelectionKey.OP_READ | (congested ? SelectionKey.OP_WRITE : 0));
    readerWakesSoon = busy || !lingering.isEmpty();
    Duration limit = lingering.isEmpty() ? linger : lingering.values().iterator().next().left();
    return readerWakesSoon ? Math.max(1, limit.plusNanos(999_999).toMillis()) : 0;
  }

  @Override
  public synchronized void close() {
    flush();
    closed = true;
    try (selector) {
      channel.close();
    } catch (IOException e) {
      LOG.debug("Cannot close a keeper's socket", e);
    }
  }
}
