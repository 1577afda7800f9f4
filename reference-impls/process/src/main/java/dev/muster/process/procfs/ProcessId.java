package dev.muster.process.procfs;

import org.jspecify.annotations.Nullable;

/**
 * Names a process for the whole of one boot, which a pid alone does not.
 *
 * @param startTime in clock ticks since the boot
 */
public record ProcessId(int pid, long startTime) {
  private static final long UNREAD = -1;

  public static ProcessId of(ProcStat process) {
    return new ProcessId(process.pid(), process.startTime());
  }

  /** An unreaped child of this JVM. Its pid cannot be reused, so no start time is needed. */
  public static ProcessId ofChild(int pid) {
    return new ProcessId(pid, UNREAD);
  }

  /** Reads what {@link #toString} wrote. */
  public static ProcessId parse(String text) {
    int dash = text.indexOf('-');
    if (dash < 0) {
      throw new IllegalArgumentException(text + " is not a pid and a start time");
    }
    return new ProcessId(
        Integer.parseInt(text.substring(0, dash)),
        Long.parseUnsignedLong(text.substring(dash + 1)));
  }

  public boolean isChild() {
    return startTime == UNREAD;
  }

  /** The process, perhaps a zombie; null if the pid is free or means another. */
  public @Nullable ProcStat find() {
    ProcStat now = ProcStat.read(pid);
    return now != null && (isChild() || now.startTime() == startTime) ? now : null;
  }

  public boolean isAlive() {
    ProcStat now = find();
    return now != null && !now.isDead();
  }

  @Override
  public String toString() {
    return pid + "-" + startTime;
  }
}
