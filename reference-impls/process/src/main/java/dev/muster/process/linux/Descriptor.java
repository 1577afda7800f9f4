package dev.muster.process.linux;

import dev.muster.api.TerminalSize;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A non-blocking descriptor that a {@link Poller} watches. Thread-safe, and harmless once closed:
 * its number, which may by then mean another file, is never used again.
 *
 * <p>An action runs once, on the poller's thread, and must not block. An error or a hang-up counts
 * as readiness. Only one action waits at a time.
 */
public final class Descriptor implements AutoCloseable {
  private static final int EPOLLIN = 1;
  private static final int EPOLLPRI = 2;
  private static final int EPOLLOUT = 4;

  private final Poller poller;
  private final int fd;
  private final long token;
  private boolean watched;
  private boolean closed;

  Descriptor(Poller poller, int fd, long token) {
    this.poller = poller;
    this.fd = fd;
    this.token = token;
  }

  public void whenReadable(Runnable action) {
    when(EPOLLIN, action);
  }

  public void whenWritable(Runnable action) {
    when(EPOLLOUT, action);
  }

  /** Runs the action when a kernel control file's value differs from the one last read. */
  public void whenChanged(Runnable action) {
    when(EPOLLPRI, action);
  }

  private synchronized void when(int events, Runnable action) {
    if (!closed) {
      poller.arm(fd, token, watched, events, action);
      watched = true;
    }
  }

  /** Up to 64 KiB, perhaps none; null at the end. Only for the poller's thread. */
  public synchronized byte @Nullable [] read() {
    if (closed) {
      return null;
    }
    ByteBuffer buffer = poller.buffer();
    int count = (int) Libc.read(fd, buffer, buffer.capacity());
    if (count <= 0) {
      return count < 0 && isTransient() ? new byte[0] : null;
    }
    byte[] bytes = new byte[count];
    buffer.get(0, bytes);
    return bytes;
  }

  /** How many bytes were read, perhaps none; -1 at the end. For any thread. */
  public synchronized int read(byte[] into) {
    if (closed) {
      return -1;
    }
    int count = (int) Libc.read(fd, into, into.length);
    return count > 0 ? count : count < 0 && isTransient() ? 0 : -1;
  }

  /** Reads a file of the kernel's anew, by way of a direct buffer. Null if that fails. */
  public synchronized byte @Nullable [] readFromStart(ByteBuffer buffer) {
    int count = closed ? -1 : (int) Libc.pread(fd, buffer, buffer.capacity(), 0);
    if (count < 0) {
      return null;
    }
    byte[] bytes = new byte[count];
    buffer.get(0, bytes);
    return bytes;
  }

  /** How many bytes were taken, perhaps none; -1 if none ever will be. */
  public synchronized int write(byte[] bytes) {
    if (closed) {
      return -1;
    }
    int count = (int) Libc.write(fd, bytes, bytes.length);
    return count < 0 && isTransient() ? 0 : count;
  }

  /** The present value of a control file; empty once closed. */
  public synchronized String readControl() {
    return closed ? "" : Fds.readControl(fd);
  }

  /** How many hard links its file has; 0 once closed. */
  public synchronized int links() {
    return closed ? 0 : Fds.links(fd, "");
  }

  /** Gives a control file a value, unless it is closed. */
  public synchronized void writeControl(String value) {
    if (!closed) {
      Fds.writeControl(fd, value);
    }
  }

  /** Gives the terminal whose master this is a size, unless it is closed. */
  public synchronized void resize(TerminalSize size) {
    if (!closed) {
      Ptys.resize(fd, size);
    }
  }

  private static boolean isTransient() {
    return Libc.errno() == OsException.EAGAIN || Libc.errno() == OsException.EINTR;
  }

  @Override
  public synchronized void close() {
    if (!closed) {
      closed = true;
      if (watched) {
        poller.forget(fd, token);
      }
      Fds.close(fd);
    }
  }
}
