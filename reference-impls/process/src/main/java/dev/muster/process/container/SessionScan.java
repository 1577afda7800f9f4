package dev.muster.process.container;

import dev.muster.process.linux.PidCursor;
import dev.muster.process.linux.Processes;
import dev.muster.process.procfs.ProcEnvironment;
import dev.muster.process.procfs.ProcFiles;
import dev.muster.process.procfs.ProcStat;
import dev.muster.process.procfs.ProcessId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Searches {@code /proc} for the processes of one container.
 *
 * <p>A process belongs if it is in a task's session, was found before, carries the container's
 * marker in its environment, or is the child or session mate of one that belongs. Most candidates
 * are dismissed by one getsid call, and the {@link PidCursor} keeps them few.
 *
 * <p>A session's id is its task's pid, and is certain only while that task exists, if only as a
 * zombie. Once its keeper has died it may not, and then the id is no longer believed.
 */
final class SessionScan {
  /** How often to look again for a child whose parent forked and left during the search. */
  private static final int MAX_PASSES = 4;

  /** To ask for the session of each of so many pids costs about as much as to list orphans. */
  private static final int FEW_BIRTHS = 48;

  private final Sessions tracker;
  private final PidCursor pids;
  private final Optional<Orphans> orphans;
  private final String marker;
  private final PidCursor.Mark birth;

  /**
   * The tasks' user, if they are not this JVM's children. Some of the tasks may then be unknown.
   */
  private final OptionalInt uid;

  /** The pid of their keeper, whose other children are other containers' tasks; -1 if unknown. */
  private final int keeper;

  private final Map<Integer, ProcessId> sessions = new ConcurrentHashMap<>();
  private @Nullable ProcessId firstTask;
  private Map<Integer, Long> knownStartTimes = Map.of();
  private long earliestStart;
  private boolean forgotten;

  SessionScan(
      Sessions tracker,
      PidCursor pids,
      Optional<Orphans> orphans,
      String marker,
      PidCursor.Mark birth,
      OptionalInt uid,
      int keeper) {
    this.keeper = keeper;
    this.tracker = tracker;
    this.pids = pids;
    this.orphans = orphans;
    this.marker = marker;
    this.birth = birth;
    this.uid = uid;
  }

  synchronized void addTask(ProcessId task) {
    if (firstTask == null) {
      firstTask = task;
    }
    sessions.put(task.pid(), task);
    tracker.claim(task.pid());
  }

  /** Forgets the sessions, whose ids are about to be free for reuse. Nothing is found after it. */
  synchronized void forget() {
    tracker.disclaim(sessions.keySet());
    sessions.clear();
    forgotten = true;
  }

  /** The living members. If the tasks are children known to have ended, they are not looked at. */
  synchronized List<ProcStat> find(boolean tasksEnded) {
    if (forgotten || (sessions.isEmpty() && uid.isEmpty())) {
      return List.of();
    }

    if (tasksEnded && firstTask != null && leftNoOrphan(firstTask)) {
      return List.of();
    }
    Map<Integer, ProcStat> members = new LinkedHashMap<>();
    PidCursor.Mark from = birth;
    for (int pass = 0; pass < MAX_PASSES && members.isEmpty(); pass++) {
      PidCursor.Mark to = pids.mark();
      if (to.equals(from)) {
        break;
      }
      scanRange(from, to, tasksEnded, members);
      from = to;
    }
    knownStartTimes = new HashMap<>();
    members.forEach((pid, member) -> knownStartTimes.put(pid, member.startTime()));
    return List.copyOf(members.values());
  }

  /**
   * Spares a task that has run for long a search of all processes. Tasks that were lost, or whose
   * start has failed, count as ended but may still live. Their children are no orphans until then,
   * so the tasks are looked at first.
   */
  private boolean leftNoOrphan(ProcessId first) {
    ProcStat task = orphans.isEmpty() ? null : first.find();
    if (task == null
        || !task.isDead()
        || sessions.values().stream().anyMatch(each -> !each.equals(first) && each.isAlive())) {
      return false;
    }
    List<Integer> listed = orphans.get().list();
    return listed != null
        && listed.stream()
            .allMatch(
                pid -> {
                  if (isInOtherSession(pid)) {
                    return true;
                  }
                  ProcStat orphan = ProcStat.read(pid);
                  return orphan != null && orphan.startTime() < task.startTime();
                });
  }

  /** One that has gone meanwhile does not count, as it may have left children. */
  private boolean isInOtherSession(int pid) {
    int session = Processes.session(pid);
    return session >= 0 && !sessions.containsKey(session) && isElsewhere(session);
  }

  /**
   * Whether the tasks, which have ended, are certain to have left nothing. It reads no file of a
   * living process's own, and takes no lock that a search holds, since either could block.
   */
  boolean rulesOutMembers() {
    PidCursor.Mark before = pids.mark();
    if (before.run() != birth.run()) {
      return false;
    }
    boolean few = before.lastPid() - birth.lastPid() <= FEW_BIRTHS;
    return (few && rulesOutEveryBirth(before))
        || hasNoYoungOrphan()
        || (!few && orphans.isEmpty() && rulesOutEveryBirth(before));
  }

  /** One of the ways of {@link #rulesOutMembers}, for which the tasks need not be known. */
  boolean hasNoYoungOrphan() {
    List<Integer> listed = orphans.map(Orphans::list).orElse(null);
    if (listed == null) {
      return false;
    }
    PidCursor.Mark now = pids.mark();
    if (now.run() != birth.run()) {
      return false;
    }
    for (int pid : listed) { // A higher pid is from before the numbers last wrapped.
      if (pid > birth.lastPid() && pid <= now.lastPid() && !isInOtherSession(pid)) {
        return false;
      }
    }
    return true;
  }

  /** Whether every process born since is gone, is an ended task, or has a session elsewhere. */
  private boolean rulesOutEveryBirth(PidCursor.Mark now) {
    PidCursor.Mark from = birth;
    PidCursor.Mark to = now;
    for (int pass = 0; pass <= MAX_PASSES && PidCursor.isNarrow(from, to); pass++) {
      if (to.equals(from)) {
        return true; // Nothing was forked during the last pass, so that pass has missed nothing.
      }
      for (int pid = from.lastPid() + 1; pid <= to.lastPid(); pid++) {
        int session = Processes.session(pid);
        if (sessions.containsKey(session)
            ? pid != session
            : !isElsewhere(session) && !tracker.isOwnChild(session)) {
          return false;
        }
      }
      from = to;
      to = pids.mark();
    }
    return false;
  }

  /** Whether a session that no task of this container leads cannot hold any of its members. */
  private boolean isElsewhere(int session) {
    return session <= 0 || session == keeper || tracker.isAccountedFor(session);
  }

  private void scanRange(
      PidCursor.Mark from, PidCursor.Mark to, boolean tasksEnded, Map<Integer, ProcStat> members) {
    boolean narrow = PidCursor.isNarrow(from, to);
    List<ProcStat> candidates = new ArrayList<>();
    for (int pid : PidCursor.candidates(from, to)) {
      if (narrow && tracker.ended.contains(to.run(), pid)) {
        continue;
      }
      int session = Processes.session(pid);
      ProcessId task = sessions.get(session);
      boolean endedTask = task != null && task.isChild() && tasksEnded && pid == session;
      if (endedTask || (task == null && isElsewhere(session))) {
        continue;
      }
      ProcStat process = ProcStat.read(pid);
      if (process == null || process.isThread() || process.isDead()) {
        if (narrow) { // It was there a moment ago, so it is not one that is still being forked.
          tracker.ended.add(to.run(), pid);
        }
        continue;
      }
      if (isInTasksSession(process) || wasFoundBefore(process)) {
        members.put(pid, process);
      } else if (process.parent() != keeper && !tracker.isOwnChild(process)) {
        candidates.add(process);
      }
    }
    if (!candidates.isEmpty()) {
      adopt(candidates, members);
    }
  }

  /** The task is checked after the process was read, so the id cannot have been reused between. */
  private boolean isInTasksSession(ProcStat process) {
    ProcessId task = sessions.get(process.session());
    return task != null && (task.isChild() || task.find() != null);
  }

  private boolean wasFoundBefore(ProcStat process) {
    return Objects.equals(knownStartTimes.get(process.pid()), process.startTime());
  }

  private void adopt(List<ProcStat> candidates, Map<Integer, ProcStat> members) {
    if (earliestStart == 0 && firstTask != null && !birth.equals(PidCursor.BOOT)) {
      ProcStat first = firstTask.find();
      earliestStart = first == null ? 0 : first.startTime();
    }
    candidates.removeIf(process -> process.startTime() < earliestStart);
    adoptRelatives(candidates, members);
    for (ProcStat process : candidates) {
      if (isUsers(process) && ProcEnvironment.of(process.pid()).contains(marker)) {
        members.put(process.pid(), process);
      }
    }
    adoptRelatives(candidates, members);
  }

  /** Any user can copy a marker or share a session, so neither may make root kill their process. */
  private boolean isUsers(ProcStat process) {
    return uid.isEmpty() || ProcFiles.uid(process.pid()) == uid.getAsInt();
  }

  private void adoptRelatives(List<ProcStat> candidates, Map<Integer, ProcStat> members) {
    Set<Integer> memberSessions = new HashSet<>();
    members.values().forEach(member -> memberSessions.add(member.session()));
    do {
      for (ProcStat process : candidates) {
        if (members.containsKey(process.parent())
            || (memberSessions.contains(process.session()) && isUsers(process))) {
          members.put(process.pid(), process);
          memberSessions.add(process.session());
        }
      }
    } while (candidates.removeIf(process -> members.containsKey(process.pid())));
  }
}
