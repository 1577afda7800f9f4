package dev.muster.local.container;

import dev.muster.local.linux.PidCursor;
import dev.muster.local.linux.Processes;
import dev.muster.local.procfs.ProcEnvironment;
import dev.muster.local.procfs.ProcStat;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/**
 * Searches {@code /proc} for the processes of one container.
 *
 * <p>A process belongs if it is in a task's session, was found before, carries the container's
 * marker in its environment, or is the child or session mate of one that belongs. Most candidates
 * are dismissed by one getsid call, and the {@link PidCursor} keeps them few.
 */
final class SessionScan {
  /** How often to look again for a child whose parent forked and left during the search. */
  private static final int MAX_PASSES = 4;

  private final Sessions tracker;
  private final PidCursor pids;
  private final String marker;
  private final PidCursor.Mark birth;
  private final Set<Integer> sessions = new LinkedHashSet<>();
  private Map<Integer, Long> knownStartTimes = Map.of();

  SessionScan(Sessions tracker, PidCursor pids, String marker) {
    this.tracker = tracker;
    this.pids = pids;
    this.marker = marker;
    birth = pids.mark();
  }

  synchronized void addTask(int pid) {
    sessions.add(pid);
    tracker.claim(pid);
  }

  /** Forgets the sessions, whose ids are about to be free for reuse. Nothing is found after it. */
  synchronized void forget() {
    tracker.disclaim(sessions);
    sessions.clear();
  }

  /** The living members. If the tasks are known to have ended, they are not looked at. */
  synchronized List<ProcStat> find(boolean tasksEnded) {
    if (sessions.isEmpty()) {
      return List.of();
    }
    Map<Integer, ProcStat> members = new LinkedHashMap<>();
    PidCursor.Mark from = birth;
    for (int pass = 0; pass < MAX_PASSES && members.isEmpty(); pass++) {
      PidCursor.Mark to = pids.mark();
      if (to.equals(from)) {
        break;
      }
      sift(PidCursor.candidates(from, to), tasksEnded, members);
      from = to;
    }
    knownStartTimes = new HashMap<>();
    members.forEach((pid, member) -> knownStartTimes.put(pid, member.startTime()));
    return List.copyOf(members.values());
  }

  private void sift(int[] candidates, boolean tasksEnded, Map<Integer, ProcStat> members) {
    List<ProcStat> strangers = new ArrayList<>();
    for (int pid : candidates) {
      int session = Processes.session(pid);
      boolean inside = sessions.contains(session);
      boolean endedTask = inside && tasksEnded && pid == session;
      boolean elsewhere = !inside && (session <= 0 || tracker.isAccountedFor(session));
      if (endedTask || elsewhere) {
        continue;
      }
      ProcStat process = ProcStat.read(pid);
      if (process == null || process.isThread() || process.isDead()) {
        continue;
      }
      if (sessions.contains(process.session()) || wasFoundBefore(process)) {
        members.put(pid, process);
      } else if (!tracker.isOwnChild(process)) {
        strangers.add(process);
      }
    }
    if (!strangers.isEmpty()) {
      adopt(strangers, members);
    }
  }

  private boolean wasFoundBefore(ProcStat process) {
    return Objects.equals(knownStartTimes.get(process.pid()), process.startTime());
  }

  private void adopt(List<ProcStat> strangers, Map<Integer, ProcStat> members) {
    ProcStat firstTask = ProcStat.read(sessions.iterator().next());
    strangers.removeIf(process -> firstTask != null && process.startTime() < firstTask.startTime());
    adoptRelatives(strangers, members);
    for (ProcStat process : strangers) {
      if (ProcEnvironment.of(process.pid()).contains(marker)) {
        members.put(process.pid(), process);
      }
    }
    adoptRelatives(strangers, members);
  }

  private static void adoptRelatives(List<ProcStat> strangers, Map<Integer, ProcStat> members) {
    Set<Integer> memberSessions = new HashSet<>();
    members.values().forEach(member -> memberSessions.add(member.session()));
    do {
      for (ProcStat process : strangers) {
        if (members.containsKey(process.parent()) || memberSessions.contains(process.session())) {
          members.put(process.pid(), process);
          memberSessions.add(process.session());
        }
      }
    } while (strangers.removeIf(process -> members.containsKey(process.pid())));
  }
}
