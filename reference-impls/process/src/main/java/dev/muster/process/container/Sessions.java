package dev.muster.process.container;

import dev.muster.process.launch.Grant;
import dev.muster.process.linux.NativeRuntime;
import dev.muster.process.linux.PidCursor;
import dev.muster.process.linux.Processes;
import dev.muster.process.procfs.ProcStat;
import dev.muster.spi.proctrack.TaskEnvironment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;

/** What the session boundaries of one tracker share. */
public final class Sessions implements Boundary.Factory {
  private static final String MARKER_PREFIX = "MUSTER_CONTAINER_";

  private static final int NO_KEEPER = -1;
  private static final int MAX_KEEPERS = 1024;

  final EndedPids ended = new EndedPids();

  private final NativeRuntime runtime;
  private final Optional<Orphans> orphans;

  /** Whether {@link #orphans} covers each keeper, by pid. It forgets all when it has too many. */
  private final Map<Integer, Boolean> covered = new ConcurrentHashMap<>();

  private final int ownSession = Processes.session(0);
  private final boolean adoptsOrphans = Processes.adoptsOrphans();
  private final Set<Integer> taskSessions = ConcurrentHashMap.newKeySet();

  /**
   * The name of the variable that marks tasks. It differs for each tracker, so that the tasks of a
   * cluster inside a job carry both markers.
   */
  private final String markerName;

  /** The last shared variables that were found to have no marker. */
  private volatile Map<String, String> unmarked = Map.of();

  /** The boundaries of the tracker with this tag. */
  public Sessions(NativeRuntime runtime, String tag) {
    this.runtime = runtime;
    orphans = Orphans.open(runtime.poller());
    markerName = MARKER_PREFIX + tag;
  }

  /** A tag that no other tracker has. */
  public static String newTag() {
    return "%016X".formatted(ThreadLocalRandom.current().nextLong());
  }

  @Override
  public Boundary create(String name, Optional<Grant> grant) {
    return boundary(name, runtime.pids().beforeNow(), OptionalInt.empty(), NO_KEEPER);
  }

  /** A new boundary around tasks that the keeper with this pid will start, as this user. */
  public Boundary createFor(String name, int uid, int keeper) {
    return boundary(name, runtime.pids().beforeNow(), OptionalInt.of(uid), keeper);
  }

  /** As {@link #createFor}, for tasks that may have started at any time. */
  public Boundary recover(String name, int uid) {
    return boundary(name, PidCursor.BOOT, OptionalInt.of(uid), NO_KEEPER);
  }

  private Boundary boundary(String name, PidCursor.Mark birth, OptionalInt uid, int keeper) {
    Optional<Orphans> left = birth.equals(PidCursor.BOOT) ? Optional.empty() : orphansOf(keeper);
    SessionScan scan =
        new SessionScan(this, runtime.pids(), left, markerEntry(name), birth, uid, keeper);
    return new SessionBoundary(this, name, scan, runtime.poller(), runtime.workers());
  }

  /** What lists the orphans of this keeper's tasks, or of this JVM's own. */
  private Optional<Orphans> orphansOf(int keeper) {
    if (covered.size() > MAX_KEEPERS) {
      covered.clear();
    }
    return orphans.filter(
        all -> keeper == NO_KEEPER || covered.computeIfAbsent(keeper, all::covers));
  }

  @Override
  public void close() {
    orphans.ifPresent(Orphans::close);
  }

  String markerEntry(String value) {
    return markerName + "=" + value;
  }

  /** Adds a marker, and drops any that came along in a copy of some other task's environment. */
  @SuppressWarnings("ReferenceEquality")
  void mark(TaskEnvironment variables, String value) {
    if (variables.shared() != unmarked && !dropMarkers(variables.shared(), variables)) {
      unmarked = variables.shared();
    }
    dropMarkers(variables.own(), variables);
    variables.put(markerName, value);
  }

  private static boolean dropMarkers(Map<String, String> layer, TaskEnvironment variables) {
    List<String> markers = new ArrayList<>(0);
    for (String name : layer.keySet()) {
      if (name.startsWith(MARKER_PREFIX)) {
        markers.add(name);
      }
    }
    markers.forEach(variables::remove);
    return !markers.isEmpty();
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

  /** The same for a pid, with no file to read. */
  boolean isOwnChild(int pid) {
    return !adoptsOrphans && Processes.isChild(pid);
  }

  /** Whether the session is this JVM's or some task's. Nobody can join one from outside. */
  boolean isAccountedFor(int session) {
    return session == ownSession || taskSessions.contains(session);
  }
}
