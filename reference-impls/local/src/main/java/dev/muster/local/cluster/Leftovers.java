package dev.muster.local.cluster;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What one boot of a node has running, each with the way to end it. Thread-safe. */
final class Leftovers {
  private static final Logger LOG = LoggerFactory.getLogger(Leftovers.class);

  /** Ends one thing. It may block briefly, but does not wait for processes to go. */
  interface Ending {
    void run() throws Exception;
  }

  private final Map<Object, Ending> endings = new LinkedHashMap<>(2);
  private boolean over;

  /** Notes something, in place of what had this key. If the boot is over, ends it at once. */
  void add(Object key, Ending ending) {
    synchronized (this) {
      if (!over) {
        endings.put(key, ending);
        return;
      }
    }
    run(ending);
  }

  /** Forgets something. False if it is not the caller's to end, because the boot's end has. */
  synchronized boolean remove(Object key) {
    return endings.remove(key) != null || !over;
  }

  void endAll() {
    List<Ending> all;
    synchronized (this) {
      over = true;
      all = new ArrayList<>(endings.values());
      endings.clear();
    }
    all.forEach(Leftovers::run);
  }

  private static void run(Ending ending) {
    try {
      ending.run();
    } catch (Exception e) {
      LOG.warn("Cannot end something that a node's last boot had started", e);
    }
  }
}
