package dev.muster.process.linux;

import dev.muster.api.Signal;
import dev.muster.process.procfs.ProcStat;
import java.util.OptionalInt;

/** Descriptors that stand for processes, and become readable when those end. Since Linux 5.3. */
public final class Pidfds {
  private static final int SYS_PIDFD_SEND_SIGNAL = 424;
  private static final int SYS_PIDFD_OPEN = 434;

  private static volatile boolean exist;

  private Pidfds() {}

  static void probe() {
    int fd = (int) Libc.syscall(SYS_PIDFD_OPEN, ProcessHandle.current().pid(), 0, 0, 0);
    if (fd >= 0) {
      exist = Libc.syscall(SYS_PIDFD_SEND_SIGNAL, fd, 0, 0, 0) == 0;
      Fds.close(fd);
    }
  }

  /** Whether the kernel has them and no sandbox forbids them. The other methods need that. */
  public static boolean exist() {
    return exist;
  }

  /** Opens a pidfd for an unreaped child. */
  public static int ofChild(int pid) {
    return Libc.check(Libc.syscall(SYS_PIDFD_OPEN, pid, 0, 0, 0));
  }

  /**
   * Opens a pidfd for exactly this process, never a later one with its pid. It is empty if the
   * process is gone.
   */
  public static OptionalInt of(ProcStat process) {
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

  static void signal(ProcStat process, Signal signal) {
    OptionalInt pidfd = of(process);
    if (pidfd.isPresent()) {
      Libc.syscall(SYS_PIDFD_SEND_SIGNAL, pidfd.getAsInt(), signal.number(), 0, 0);
      Fds.close(pidfd.getAsInt());
    }
  }
}
