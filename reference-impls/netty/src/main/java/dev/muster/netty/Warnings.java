package dev.muster.netty;

import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Lets one warning of each kind through a minute, and counts the rest. Thread-safe. */
final class Warnings {
  private static final Logger LOG = LoggerFactory.getLogger(NettyTransport.class);
  private static final long INTERVAL_NANOS = TimeUnit.MINUTES.toNanos(1);

  private final Identity self;
  private final Consumer<String> sink;
  private final Map<Trouble.Kind, Long> lastWarned = new EnumMap<>(Trouble.Kind.class);
  private final Map<Trouble.Kind, Long> heldBack = new EnumMap<>(Trouble.Kind.class);

  Warnings(Identity self, Consumer<String> sink) {
    this.self = self;
    this.sink = sink;
  }

  static void log(String warning) {
    LOG.warn("{}", warning);
  }

  synchronized void warn(String action, Trouble trouble) {
    long now = System.nanoTime();
    Long last = lastWarned.get(trouble.kind());
    if (last != null && now - last < INTERVAL_NANOS) {
      heldBack.merge(trouble.kind(), 1L, Long::sum);
      note(action, trouble);
      return;
    }
    lastWarned.put(trouble.kind(), now);
    Long more = heldBack.remove(trouble.kind());
    sink.accept(line(action, trouble) + (more == null ? "" : " (and " + more + " like it before)"));
  }

  /** For what happens on a healthy cluster too. */
  void note(String action, Trouble trouble) {
    if (LOG.isDebugEnabled()) {
      LOG.debug("{}", line(action, trouble));
    }
  }

  private String line(String action, Trouble trouble) {
    return "The transport of " + self + " " + action + ": " + trouble.getMessage();
  }
}
