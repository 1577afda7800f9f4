package dev.muster.core.shared.loop;

import dev.muster.api.spi.Threading;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Calls plugins that never block on the loop itself. One that breaks its word is named in the log,
 * and is not called that way again. A single slow call proves nothing, since the JVM may have been
 * paused: it takes several close together, or one that another thread finds under way twice.
 */
final class InlineCalls {
  private static final Logger LOG = LoggerFactory.getLogger(InlineCalls.class);
  private static final Duration WATCH_INTERVAL = Duration.ofSeconds(1);
  private static final Duration SLOW = Duration.ofMillis(100);

  /** So many quick calls make up for a slow one. */
  private static final int QUICK_PER_SLOW = 10;

  private static final int MAX_SLOW_CALLS = 4;

  private final Loop loop;
  private final AtomicBoolean watched = new AtomicBoolean();

  /** Classes by name, so that a plugin that was replaced can be unloaded. */
  private final Set<String> blockers = ConcurrentHashMap.newKeySet(0);

  private volatile @Nullable Call current;
  private int slowness;
  private long lastReturned;

  private record Call(List<? extends Threading> plugins, Thread thread) {}

  InlineCalls(Loop loop) {
    this.loop = loop;
  }

  boolean admits(Threading plugin) {
    try {
      return plugin.neverBlocks()
          && (blockers.isEmpty() || !blockers.contains(plugin.getClass().getName()));
    } catch (Throwable e) {
      return false; // A plugin that cannot say has promised nothing.
    }
  }

  /** Runs a task that calls these plugins, and throws nothing. */
  void run(List<? extends Threading> plugins, Runnable task) {
    Call call = new Call(plugins, Thread.currentThread());
    current = call;
    watch(null);
    long began = Math.max(loop.now(), lastReturned); // It saves a reading of the clock.
    task.run();
    current = null;
    lastReturned = loop.readClock();
    boolean slow = lastReturned - began >= SLOW.toNanos();
    slowness = Math.max(0, slowness + (slow ? QUICK_PER_SLOW : -1));
    if (slowness > MAX_SLOW_CALLS * QUICK_PER_SLOW) {
      slowness = 0;
      blame(call, "its calls keep taking " + Text.duration(SLOW) + " or more");
    }
  }

  /** One alarm serves all the calls of an interval. */
  private void watch(@Nullable Call seen) {
    if (!watched.get() && watched.compareAndSet(false, true)) {
      loop.offLoopAfter(WATCH_INTERVAL, () -> look(seen));
    }
  }

  @SuppressWarnings("ReferenceEquality") // Two calls of one plugin are equal.
  private void look(@Nullable Call seen) {
    watched.set(false);
    Call call = current;
    if (call != null && call == seen) {
      String stack =
          Arrays.stream(call.thread.getStackTrace())
              .map(frame -> "\n\tat " + frame)
              .collect(Collectors.joining());
      blame(call, "a call has not returned for " + Text.duration(WATCH_INTERVAL) + ":" + stack);
    } else if (call != null) {
      watch(call);
    }
  }

  private void blame(Call call, String evidence) {
    List<String> names = call.plugins.stream().map(plugin -> plugin.getClass().getName()).toList();
    if (blockers.addAll(names)) {
      LOG.warn(
          "Plugin {} declares that it never blocks, and is called on another thread from now on,"
              + " because {}",
          String.join(" or ", names),
          evidence);
    }
  }
}
