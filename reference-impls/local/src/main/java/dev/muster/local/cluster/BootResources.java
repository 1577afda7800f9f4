package dev.muster.local.cluster;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What one boot of a node has running, each with the way to end it. Thread-safe. */
final class BootResources {
  private static final Logger LOG = LoggerFactory.getLogger(BootResources.class);

  /** Ends one thing. It may block briefly, but does not wait for processes to go. */
  interface Cleanup {
    void run() throws Exception;
  }

  private final Map<Object, Cleanup> cleanups = new LinkedHashMap<>(2);
  private boolean over;

  /** Notes something, in place of what had this key. If the boot is over, ends it at once. */
  void add(Object key, Cleanup cleanup) {
    synchronized (this) {
      if (!over) {
        cleanups.put(key, cleanup);
        return;
      }
    }
    run(cleanup);
  }

  /** Forgets something. False if it is not the caller's to end, because the boot's end has. */
  synchronized boolean remove(Object key) {
    return cleanups.remove(key) != null || !over;
  }

  void endAll() {
    List<Cleanup> all;
    synchronized (this) {
      over = true;
      all = new ArrayList<>(cleanups.values());
      cleanups.clear();
    }
    all.forEach(BootResources::run);
  }

  private static void run(Cleanup cleanup) {
    try {
      cleanup.run();
    } catch (Exception e) {
      LOG.warn("Cannot end something that a node's last boot had started", e);
    }
  }
}
