package dev.muster.local.container;

import dev.muster.local.linux.PidCursor;
import dev.muster.local.linux.Poller;
import dev.muster.local.linux.Processes;
import dev.muster.local.procfs.ProcStat;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;

/** What the session boundaries of one tracker share. */
final class Sessions implements Boundary.Factory {
  private static final String MARKER_PREFIX = "MUSTER_CONTAINER_";

  private final Poller poller;
  private final PidCursor pids;
  private final Executor workers;
  private final int ownSession = Processes.session(0);
  private final boolean adoptsOrphans = Processes.adoptsOrphans();
  private final Set<Integer> taskSessions = ConcurrentHashMap.newKeySet();
  private final AtomicLong count = new AtomicLong();

  /** Each tracker has its own, so that the tasks of a cluster inside a job carry both markers. */
  private final String markerName =
      MARKER_PREFIX + "%016X".formatted(ThreadLocalRandom.current().nextLong());

  Sessions(Poller poller, PidCursor pids, Executor workers) {
    this.poller = poller;
    this.pids = pids;
    this.workers = workers;
  }

  @Override
  public Boundary create(String label) {
    String markerValue = label + "-" + count.incrementAndGet();
    return new SessionBoundary(
        this, markerValue, new SessionScan(this, pids, markerEntry(markerValue)), poller, workers);
  }

  String markerEntry(String value) {
    return markerName + "=" + value;
  }

  /** Adds a marker, and drops any that came along in a copy of some other task's environment. */
  Map<String, String> mark(Map<String, String> variables, String value) {
    Map<String, String> marked = new LinkedHashMap<>(variables);
    marked.keySet().removeIf(name -> name.startsWith(MARKER_PREFIX));
    marked.put(markerName, value);
    return marked;
  }

  void claim(int session) {
    taskSessions.add(session);
  }

  void disclaim(Set<Integer> sessions) {
    sessions.forEach(taskSessions::remove);
  }

  /** Whether this JVM itself started it: it may be another container's task, not yet claimed. */
  boolean isOwnChild(ProcStat process) {
    return !adoptsOrphans && process.parent() == ProcessHandle.current().pid();
  }

  /** Whether the session is this JVM's or some task's. Nobody can join one from outside. */
  boolean isAccountedFor(int session) {
    return session == ownSession || taskSessions.contains(session);
  }
}
