package dev.muster.local.linux;

import dev.muster.api.ExitStatus;
import dev.muster.api.Signal;
import dev.muster.api.Usage;
import dev.muster.local.procfs.ProcStat;
import dev.muster.local.procfs.ProcessId;
import dev.muster.local.threads.Deadline;
import java.time.Duration;
import java.util.OptionalInt;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Signals processes and collects their status. */
public final class Processes {
  private static final int SYS_PIDFD_SEND_SIGNAL = 424;
  private static final int SYS_PIDFD_OPEN = 434;
  private static final int SYS_WAITID_X86 = 247;
  private static final int SYS_WAITID_ARM = 95;
  private static final int PR_GET_CHILD_SUBREAPER = 37;
  private static final int P_PID = 1;
  private static final int WEXITED = 4;
  private static final int WNOWAIT = 0x1000000;
  private static final int CLD_EXITED = 1;
  private static final long END_POLL_NANOS = 2_000_000;

  // Positions in siginfo_t, as ints, and in struct rusage, as longs.
  private static final int SIGINFO_INTS = 32;
  private static final int SI_CODE = 2;
  private static final int SI_PID = 4;
  private static final int SI_STATUS = 6;
  private static final int RUSAGE_LONGS = 18;
  private static final int RU_UTIME = 0;
  private static final int RU_STIME = 2;
  private static final int RU_MAXRSS = 4;

  /** The kernel's count of resident pages is approximate. */
  private static final long RSS_SLACK_KIB = 8 << 10;

  private static volatile long ownPeakKib;

  /** How a child ended. */
  public record Exit(ExitStatus status, Usage usage) {}

  private Processes() {}

  /** The session of a process or thread, or of this JVM for 0; -1 if there is none such. */
  public static int session(int pid) {
    return Libc.getsid(pid);
  }

  /** Whether orphaned descendants become this JVM's children, as they do if it is init. */
  public static boolean adoptsOrphans() {
    int[] isSubreaper = new int[1];
    return ProcessHandle.current().pid() == 1
        || Libc.prctl(PR_GET_CHILD_SUBREAPER, isSubreaper, 0, 0, 0) < 0
        || isSubreaper[0] != 0;
  }

  /** A descriptor that becomes readable when this unreaped child has ended. */
  public static int pidfdOfChild(int pid) {
    return Libc.check(Libc.syscall(SYS_PIDFD_OPEN, pid, 0, 0, 0));
  }

  /** A descriptor for exactly this process, never a later one with its pid; empty if it is gone. */
  public static OptionalInt pidfd(ProcStat process) {
    int fd = (int) Libc.syscall(SYS_PIDFD_OPEN, process.pid(), 0, 0, 0);
    if (fd < 0) {
      OsException failure = new OsException(Libc.errno());
      if (failure.isExhaustion()) {
        throw failure;
      }
      return OptionalInt.empty();
    }
    boolean current = false;
    try {
      current = process.isCurrent();
      return current ? OptionalInt.of(fd) : OptionalInt.empty();
    } finally {
      if (!current) {
        Fds.close(fd);
      }
    }
  }

  /** Signals exactly this process, if it still exists and may be signalled. */
  public static void signal(ProcStat process, Signal signal) {
    OptionalInt pidfd = pidfd(process);
    if (pidfd.isPresent()) {
      Libc.syscall(SYS_PIDFD_SEND_SIGNAL, pidfd.getAsInt(), signal.number(), 0, 0);
      Fds.close(pidfd.getAsInt());
    }
  }

  /** As above, for a process that is known by its id. */
  public static void signal(ProcessId id, Signal signal) {
    ProcStat process = id.find();
    if (process != null) {
      signal(process, signal);
    }
  }

  /** Waits for the end of a process that was killed, and says whether it came in time. */
  public static boolean awaitEnd(ProcessId id, Deadline deadline) {
    while (id.isAlive() && !deadline.hasPassed()) {
      LockSupport.parkNanos(END_POLL_NANOS);
    }
    return !id.isAlive();
  }

  /** Takes this JVM out of its parent's session, and away from its terminal. */
  public static void leadNewSession() {
    Libc.check(Libc.setsid());
  }

  /** Signals the process group of a child. Safe only while the child is unreaped. */
  public static void signalGroup(int child, Signal signal) {
    if (child <= 1) {
      throw new IllegalArgumentException(child + " is not the pid of a child");
    }
    Libc.kill(-child, signal.number());
  }

  /**
   * Reads a child's status and leaves it unreaped; null if it has none yet and we may not block.
   */
  public static @Nullable Exit peekExit(int child, boolean block) {
    int[] info = new int[SIGINFO_INTS];
    long[] usage = new long[RUSAGE_LONGS];
    int call = Libc.isX86() ? SYS_WAITID_X86 : SYS_WAITID_ARM;
    int flags = WEXITED | WNOWAIT | (block ? 0 : Libc.WNOHANG);
    long result;
    do {
      result = Libc.syscall(call, P_PID, child, info, flags, usage);
    } while (result < 0 && Libc.errno() == OsException.EINTR);
    Libc.check(result);
    if (info[SI_PID] == 0) {
      return null;
    }
    return new Exit(
        info[SI_CODE] == CLD_EXITED
            ? ExitStatus.exited(info[SI_STATUS])
            : ExitStatus.signalled(Signal.of(info[SI_STATUS])),
        Usage.of(time(usage, RU_UTIME), time(usage, RU_STIME), peakBytes(usage)));
  }

  /** Frees the pid of a child that has ended. */
  public static void reap(int child) {
    Libc.waitpid(child, 0, Libc.WNOHANG);
  }

  private static Duration time(long[] usage, int at) {
    return Duration.ofSeconds(usage[at], usage[at + 1] * 1000);
  }

  /**
   * A child lives in its parent's memory until exec, and the kernel counts that towards its peak. A
   * figure no higher than this JVM's own therefore says nothing of the task, and is left out.
   */
  private static long peakBytes(long[] usage) {
    long peak = usage[RU_MAXRSS];
    if (peak > ownPeakKib + RSS_SLACK_KIB) { // Ours only grows, and asking visits every thread.
      long[] own = new long[RUSAGE_LONGS];
      Libc.check(Libc.getrusage(0, own));
      ownPeakKib = own[RU_MAXRSS];
      return peak > own[RU_MAXRSS] + RSS_SLACK_KIB ? peak << 10 : 0;
    }
    return 0;
  }
}
