package dev.muster.process.keeper;

import dev.muster.process.launch.Placement;
import dev.muster.process.linux.Affinity;
import dev.muster.process.linux.Fds;
import dev.muster.process.linux.OsException;
import dev.muster.process.procfs.ProcFiles;
import dev.muster.spi.proctrack.StartException;
import java.nio.file.Path;
import java.util.BitSet;

/**
 * Does for a task that waits at its gate what a child of clone3 does for itself. Failures throw
 * {@link StartException}.
 */
public final class CgroupMove {
  private CgroupMove() {}

  /** Moves a task into its cgroups, and gives it its score if that can be done. */
  public static void place(int pid, Placement placement) {
    for (Path cgroup : placement.cgroups()) {
      try {
        Fds.writeControl(cgroup.resolve("cgroup.procs"), Integer.toString(pid));
      } catch (OsException e) {
        String message = "cannot move a task into " + cgroup + ": " + e.text();
        // Its user may have killed it.
        throw e.errno() == OsException.ESRCH
            ? StartException.jobFault(message)
            : StartException.nodeFault(message);
      }
    }
    placement.oomScore().ifPresent(score -> setOomScore(pid, score));
  }

  /** Returns false if the process has ended, or has become another user's. */
  public static boolean setOomScore(int pid, int score) {
    try {
      Fds.writeControl(ProcFiles.path(pid, "oom_score_adj"), Integer.toString(score));
      return true;
    } catch (OsException e) {
      return false;
    }
  }

  /** Before Linux 6.2, a process that is moved into a cpuset gets all of its CPUs. */
  public static void placeKeepingAffinity(int pid, Placement placement) {
    try {
      BitSet before = Affinity.of(pid);
      place(pid, placement);
      if (!Affinity.of(pid).equals(before)) {
        Affinity.set(pid, before);
      }
    } catch (OsException e) {
      throw cannotBind(e);
    }
  }

  /** Since Linux 6.2, a move into a cpuset gives a process only the CPUs that it had before. */
  public static void placeAndBind(int pid, Placement placement, BitSet cpus) {
    place(pid, placement);
    try {
      Affinity.set(pid, cpus);
    } catch (OsException e) {
      throw cannotBind(e);
    }
  }

  /** The task's user may have killed it, so the node is not to blame. */
  private static StartException cannotBind(OsException cause) {
    return StartException.jobFault("cannot keep a task on its CPUs: " + cause.text());
  }
}
