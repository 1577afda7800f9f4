package dev.muster.local.cluster;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The containers, hooks and task setups of one boot of a node, each with its cleanup. Thread-safe.
 */
final class BootResources {
  private static final Logger LOG = LoggerFactory.getLogger(BootResources.class);

  /** Ends one resource. It may block briefly, but does not wait for processes to go. */
  interface Cleanup {
    void run() throws Exception;
  }

  private final Map<Object, Cleanup> cleanups = new LinkedHashMap<>(2);
  private final Roster<Cleanup> unnamed = new Roster<>();
  private volatile boolean over;

  /** Registers a cleanup in place of any with this key. If the boot is over, it runs at once. */
  void add(Object key, Cleanup cleanup) {
    synchronized (this) {
      if (!over) {
        cleanups.put(key, cleanup);
        return;
      }
    }
    run(cleanup);
  }

  /** As above, with no key. Its place can be left unless the end of the boot has run it. */
  Roster<Cleanup>.Place add(Cleanup cleanup) {
    Roster<Cleanup>.Place place = unnamed.add(cleanup);
    if (over && place.leave()) {
      run(cleanup);
    }
    return place;
  }

  /** Unregisters a cleanup. Returns false if the end of the boot has already run it. */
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
    unnamed.drain().forEach(BootResources::run);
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
