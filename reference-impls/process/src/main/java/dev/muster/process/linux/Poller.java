package dev.muster.process.linux;

import dev.muster.process.threads.DaemonThreads;
import dev.muster.process.threads.Deadline;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One thread that waits, with epoll, on every pipe, process and cgroup of a tracker.
 *
 * <p>Interest is one-shot. It is keyed by a token that is never reused, unlike a descriptor's
 * number, so an event that was fetched just before its descriptor closed finds nobody.
 */
public final class Poller implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Poller.class);
  private static final int ADD = 1;
  private static final int DELETE = 2;
  private static final int MODIFY = 3;
  private static final int ONE_SHOT = 1 << 30;
  private static final int BATCH = 64;
  private static final int BUFFER_BYTES = 64 << 10;

  private final int epoll;

  /** The ints in an epoll_event, whose last two are the token. Only x86-64 packs it. */
  private final int eventInts = Libc.isX86() ? 3 : 4;

  private final Map<Long, Runnable> actions = new ConcurrentHashMap<>();
  private final AtomicLong tokens = new AtomicLong();
  private final ByteBuffer buffer = ByteBuffer.allocateDirect(BUFFER_BYTES);
  private final DaemonThreads thread = new DaemonThreads("poller");
  private final Descriptor alwaysReady;
  private boolean stopping;

  private Poller(int epoll, int eventFd) {
    this.epoll = epoll;
    alwaysReady = new Descriptor(this, eventFd, tokens.incrementAndGet());
  }

  /** Loads the C library if need be, and starts the thread. */
  public static Poller start() {
    Libc.load();
    int epoll = Libc.check(Libc.epoll_create1(Fds.O_CLOEXEC));
    try {
      Poller poller = new Poller(epoll, Libc.check(Libc.eventfd(1, Fds.O_CLOEXEC)));
      poller.thread.newThread(poller::run).start();
      return poller;
    } catch (OsException e) {
      Fds.close(epoll);
      throw e;
    }
  }

  /** Takes over a descriptor. */
  public Descriptor own(int fd) {
    return new Descriptor(this, fd, tokens.incrementAndGet());
  }

  /** Scratch space for reads on the poller's thread. */
  ByteBuffer buffer() {
    return buffer;
  }

  void arm(int fd, long token, boolean known, int events, Runnable action) {
    int[] event = new int[eventInts];
    event[0] = events | ONE_SHOT;
    event[eventInts - 2] = (int) token;
    event[eventInts - 1] = (int) (token >>> Integer.SIZE);
    actions.put(token, action);
    if (Libc.epoll_ctl(epoll, known ? MODIFY : ADD, fd, event) < 0) {
      OsException failure = new OsException(Libc.errno());
      actions.remove(token);
      throw failure;
    }
  }

  /** Closing is not enough: a child that is being spawned holds a copy of every descriptor. */
  void forget(int fd, long token) {
    actions.remove(token);
    Libc.epoll_ctl(epoll, DELETE, fd, new int[eventInts]);
  }

  private void run() {
    int[] events = new int[BATCH * eventInts];
    while (!stopping) {
      int count = Libc.epoll_wait(epoll, events, BATCH, -1);
      if (count < 0 && Libc.errno() != OsException.EINTR) {
        throw new OsException(Libc.errno());
      }
      for (int i = 1; i <= count; i++) {
        int end = i * eventInts;
        dispatch((long) events[end - 1] << Integer.SIZE | Integer.toUnsignedLong(events[end - 2]));
      }
    }
    alwaysReady.close();
    Fds.close(epoll);
  }

  private void dispatch(long token) {
    Runnable action = actions.remove(token);
    if (action != null) {
      try {
        action.run();
      } catch (RuntimeException | Error e) {
        // An error is also how the JVM refuses a new thread. Every other task needs this one.
        LOG.error("An event of a task could not be handled", e);
      }
    }
  }

  /** Ends the thread. Every descriptor must have been closed. */
  @Override
  public void close() {
    alwaysReady.whenReadable(() -> stopping = true);
    thread.join(Deadline.after(Duration.ofSeconds(1)));
  }
}
