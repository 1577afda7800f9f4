package dev.muster.process.linux;

import dev.muster.process.procfs.ProcFiles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Narrows the search for young processes to the pids that were handed out since some moment.
 *
 * <p>The kernel hands out pids in rising order and says which came last. Two readings bound a range
 * unless the numbers wrapped between them. A wrap is ruled out only if all readings in between rose
 * and were under 100 ms apart, which holds just when it matters: when tasks are short or many.
 * Otherwise every process is a candidate.
 */
public final class PidCursor implements AutoCloseable {
  private static final Path LAST_PID = Path.of("/proc/sys/kernel/ns_last_pid");
  private static final long MAX_GAP_NANOS = 100_000_000;
  private static final long FRESH_NANOS = 2_000_000;
  private static final int MAX_RANGE = 1024;

  /** A reading of the last pid. The pids have not wrapped between two marks of the same run. */
  public record Mark(long run, int lastPid) {}

  /** A mark that is earlier than every process. */
  public static final Mark BOOT = new Mark(-1, 0);

  private final @Nullable Descriptor file;
  private long run;
  private int lastPid;
  private long lastReadNanos = System.nanoTime();

  public PidCursor(Poller poller) {
    file = Files.isReadable(LAST_PID) ? poller.own(Fds.open(LAST_PID, Fds.O_RDONLY)) : null;
  }

  /** A mark that is earlier than every process to come. It is the last one, if that is fresh. */
  public synchronized Mark beforeNow() {
    return lastPid > 0 && System.nanoTime() - lastReadNanos < FRESH_NANOS
        ? new Mark(run, lastPid)
        : mark();
  }

  public synchronized Mark mark() {
    long before = System.nanoTime();
    String text = file == null ? "" : file.readControl().strip();
    int pid = text.isEmpty() ? 0 : Integer.parseInt(text);
    if (pid == 0 || pid < lastPid || System.nanoTime() - lastReadNanos > MAX_GAP_NANOS) {
      run++;
    }
    lastPid = pid;
    lastReadNanos = before;
    return new Mark(run, pid);
  }

  /** Whether the candidates between these marks are only pids that their run has handed out. */
  public static boolean isNarrow(Mark from, Mark to) {
    return from.run == to.run && to.lastPid - from.lastPid <= MAX_RANGE;
  }

  /** Ascending ids, among which is every living process that was born between the marks. */
  public static int[] candidates(Mark from, Mark to) {
    return isNarrow(from, to)
        ? IntStream.rangeClosed(from.lastPid + 1, to.lastPid).toArray()
        : ProcFiles.allPids();
  }

  @Override
  public void close() {
    if (file != null) {
      file.close();
    }
  }
}
