package dev.muster.local.detached;

import static java.util.Objects.requireNonNull;

import dev.muster.local.linux.Fds;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadFactory;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Frames over a Unix socket. Any thread may send, and never waits: a thread of its own writes, as
 * many frames at once as have gathered. Every frame answers another or is awaited, which bounds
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
  private final BlockingQueue<ByteBuffer> unsent = new LinkedBlockingQueue<>();
  private final Thread writer;
  private volatile boolean broken;

  Connection(SocketChannel channel, int maxFrameBytes, ThreadFactory threads) {
    this.channel = channel;
    this.maxFrameBytes = maxFrameBytes;
    writer = threads.newThread(this::writeAll);
    writer.start();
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

  void send(FrameWriter frame) {
    if (!broken) {
      unsent.add(frame.finish());
    }
  }

  private void writeAll() {
    ByteBuffer out = ByteBuffer.allocateDirect(BUFFER_BYTES);
    try {
      while (true) {
        for (ByteBuffer frame = unsent.take(); frame != null; frame = unsent.poll()) {
          while (frame.hasRemaining()) {
            int count = Math.min(frame.remaining(), out.remaining());
            out.put(frame.slice(frame.position(), count));
            frame.position(frame.position() + count);
            if (!out.hasRemaining()) {
              flush(out);
            }
          }
        }
        flush(out);
      }
    } catch (IOException | InterruptedException e) {
      broken = true; // The reader sees the end too, after all that the other side had said.
      unsent.clear();
    }
  }

  private void flush(ByteBuffer out) throws IOException {
    out.flip();
    while (out.hasRemaining()) {
      channel.write(out);
    }
    out.clear();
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
    try {
      return channel.read(in.clear()) >= 0;
    } catch (IOException resetOrClosed) {
      return false;
    } finally {
      in.flip();
    }
  }

  @Override
  public void close() {
    broken = true;
    writer.interrupt();
    try {
      channel.close();
    } catch (IOException e) {
      LOG.debug("Cannot close a keeper's socket", e);
    }
  }
}
