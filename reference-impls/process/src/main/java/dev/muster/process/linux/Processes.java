package dev.muster.process.linux;

import dev.muster.api.ExitStatus;
import dev.muster.api.ResourceLimit;
import dev.muster.api.Signal;
import dev.muster.api.Usage;
import dev.muster.process.procfs.OwnSettings;
import dev.muster.process.procfs.ProcFiles;
import dev.muster.process.procfs.ProcStat;
import dev.muster.process.procfs.ProcessId;
import dev.muster.process.threads.Deadline;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Signals processes and collects their status. */
public final class Processes {
  private static final int SYS_WAITID_X86 = 247;
  private static final int SYS_WAITID_ARM = 95;
  private static final int PR_GET_CHILD_SUBREAPER = 37;
  private static final int PR_GET_DUMPABLE = 3;
  private static final int F_SETOWN = 8;
  private static final int F_SETSIG = 10;
  private static final int O_ASYNC = 0x2000;
  private static final long RLIM_INFINITY = -1;
  private static final int P_PID = 1;
  private static final int WEXITED = 4;
  private static final int WNOWAIT = 0x1000000;
  private static final int CLD_EXITED = 1;
  private static final long END_POLL_NANOS = 2_000_000;
  private static final long SIG_IGN = 1;
  private static final int FIRST_REAL_TIME_SIGNAL = 34;
  private static final int LAST_SIGNAL = 64;

  /** The JDK interrupts a thread's blocking call with this one. */
  private static final int WAKE_UP_SIGNAL = LAST_SIGNAL - 2;

  /** The JVM has a handler for USR2, which only profilers need, and which crashes on a stray. */
  private static final String STRAY_SIGNALS =
      "HUP INT QUIT ABRT USR1 USR2 ALRM STKFLT TSTP TTIN TTOU XCPU VTALRM PROF IO PWR";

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

  /**
   * Makes this JVM ignore the signals that would end or stop it, but for TERM and those that report
   * a fault. A {@link Spawn} gives its child the defaults again.
   */
  public static void ignoreStraySignals() {
    for (String name : STRAY_SIGNALS.split(" ", -1)) {
      Libc.check(Libc.signal(Signal.parse(name).number(), SIG_IGN));
    }
    for (int number = FIRST_REAL_TIME_SIGNAL; number <= LAST_SIGNAL; number++) {
      if (number != WAKE_UP_SIGNAL) {
        Libc.signal(number, SIG_IGN); // musl keeps the first for itself, and refuses.
      }
    }
  }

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

  /** Whether /proc shows a child before exec. With hidepid, a change of user has hidden it. */
  public static boolean seesNewChildren() {
    return Libc.prctl(PR_GET_DUMPABLE, 0L, 0, 0, 0) == 1 || ProcStat.read(1) != null;
  }

  /**
   * Sets a soft limit of an unreaped child, or of this JVM for 0. It leaves the hard one as it is.
   */
  public static void setSoftLimit(int child, ResourceLimit limit, long value) {
    Libc.check(
        Libc.prlimit(child, OwnSettings.number(limit), withSoftLimit(child, limit, value), null));
  }

  /** A struct rlimit with this soft limit, and the hard one that the process has. */
  static long[] withSoftLimit(int pid, ResourceLimit limit, long value) {
    long[] softAndHard = new long[2];
    Libc.check(Libc.prlimit(pid, OwnSettings.number(limit), null, softAndHard));
    softAndHard[0] = value == ResourceLimit.UNLIMITED ? RLIM_INFINITY : value;
    return softAndHard;
  }

  /** Signals exactly this process, if it still exists and may be signalled. */
  public static void signal(ProcStat process, Signal signal) {
    if (Pidfds.exist()) {
      Pidfds.signal(process, signal);
    } else {
      signalAsOwnerOfPipe(process, signal);
    }
  }

  /**
   * The kernel signals a pipe's owner when there is something to read; see fcntl(2). It holds on to
   * the owner itself and not to its number, just as a pidfd does.
   */
  private static void signalAsOwnerOfPipe(ProcStat process, Signal signal) {
    Fds.Pipe pipe = Fds.pipe();
    try {
      if (Libc.fcntl(pipe.readEnd(), F_SETOWN, process.pid()) == 0 && process.isCurrent()) {
        Libc.check(Libc.fcntl(pipe.readEnd(), F_SETSIG, signal.number()));
        Fds.setFlags(pipe.readEnd(), O_ASYNC);
        Fds.writeIfPossible(pipe.writeEnd(), "!");
        Fds.setFlags(pipe.readEnd(), 0); // Closing the other end would signal it again.
      }
    } finally {
      Fds.close(pipe.readEnd());
      Fds.close(pipe.writeEnd());
    }
  }

  /** Signals the process with this pid and start time, if it still exists. */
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

  /** Whether a process is an unreaped child of this JVM. Its status stays where it is. */
  public static boolean isChild(int pid) {
    int call = Libc.isX86() ? SYS_WAITID_X86 : SYS_WAITID_ARM;
    return Libc.syscall(
            call,
            P_PID,
            pid,
            new int[SIGINFO_INTS],
            WEXITED | WNOWAIT | Libc.WNOHANG,
            new long[RUSAGE_LONGS])
        == 0;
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
    if (peak > ownPeakKib + RSS_SLACK_KIB) { // Ours only grows, so it is read again only then.
      try {
        ownPeakKib = ProcFiles.ownPeakKib();
      } catch (RuntimeException outOfDescriptors) {
        return 0; // The child is reaped, and its status must not be lost with its peak.
      }
    }
    return peak > ownPeakKib + RSS_SLACK_KIB ? peak << 10 : 0;
  }
}
