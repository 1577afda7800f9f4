package dev.muster.netty;

import io.netty.channel.EventLoopGroup;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.netty.util.concurrent.EventExecutor;
import io.netty.util.concurrent.Future;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The daemon threads that all open transports of a JVM share. The last to close ends them. */
final class IoThreads {
  private static final int MAX_LOOPS = 8;
  private static final int LOOKUP_THREADS = 4;
  private static final int MAX_WAITING_LOOKUPS = 65_536;
  private static final long PATIENCE_SECONDS = 2;

  private static @Nullable IoThreads shared;

  private final EventLoopGroup loops;
  private final ThreadPoolExecutor lookups;
  private int users;

  @SuppressWarnings("deprecation") // Its successor is not in Netty 4.1, which many hosts pin.
  private IoThreads() {
    int count = Math.max(2, Math.min(MAX_LOOPS, Runtime.getRuntime().availableProcessors()));
    loops =
        new io.netty.channel.nio.NioEventLoopGroup(
            count, new DefaultThreadFactory("muster-net", true));
    lookups =
        new ThreadPoolExecutor(
            LOOKUP_THREADS,
            LOOKUP_THREADS,
            10,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(MAX_WAITING_LOOKUPS),
            new DefaultThreadFactory("muster-net-lookup", true));
    lookups.allowCoreThreadTimeOut(true);
  }

  static synchronized IoThreads acquire() {
    if (shared == null) {
      shared = new IoThreads();
    }
    shared.users++;
    return shared;
  }

  void release() {
    synchronized (IoThreads.class) {
      if (--users > 0) {
        return;
      }
      shared = null;
    }
    lookups.shutdownNow();
    await(loops.shutdownGracefully(0, PATIENCE_SECONDS, TimeUnit.SECONDS));
  }

  EventLoopGroup loops() {
    return loops;
  }

  /** Where host names are resolved, which blocks. */
  Executor lookups() {
    return lookups;
  }

  /** Waits briefly, unless the caller is one of the threads that it would wait for. */
  void await(Future<?> future) {
    for (EventExecutor loop : loops) {
      if (loop.inEventLoop()) {
        return;
      }
    }
    future.awaitUninterruptibly(PATIENCE_SECONDS, TimeUnit.SECONDS);
  }
}
