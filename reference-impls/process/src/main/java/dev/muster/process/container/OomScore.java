package dev.muster.process.container;

import dev.muster.process.launch.Caveat;
import dev.muster.process.launch.Grant;
import dev.muster.process.linux.Fds;
import dev.muster.process.linux.OsException;
import dev.muster.process.procfs.ProcFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** A task's {@code oom_score_adj}, by which the kernel picks its victim when memory runs out. */
public enum OomScore {
  /** Before any process that lacks this score, however large that is. */
  FIRST("1000"),
  /** By its size. A task must not inherit its host's protection, or no limit could end it. */
  ORDINARY("0");

  private static final Pattern SPACE = Pattern.compile(" ");
  private static final boolean HOST_IS_PROTECTED =
      read(Path.of("/proc/self/oom_score_adj")).startsWith("-");

  /** In such a unit a task that volunteers to be the victim would take its host along. */
  private static final Optional<SystemdUnit> STOPPED_BY_A_KILL =
      SystemdUnit.of(OwnCgroup.read()).filter(SystemdUnit::stopsOnOomKill);

  private final String value;

  OomScore(String value) {
    this.value = value;
  }

  /** Has the class look at its host now, and not during a start. */
  static void load() {}

  /** What is to be said of a host that systemd stops when the kernel kills any of its tasks. */
  public static List<Caveat> caveats() {
    return STOPPED_BY_A_KILL.stream()
        .map(
            unit ->
                new Caveat(
                    "systemd stops "
                        + unit.name()
                        + " if the kernel kills a job for lack of memory (OOMPolicy=continue)",
                    false))
        .toList();
  }

  /** Empty if what a task inherits is right. */
  static Optional<OomScore> of(Optional<Grant> grant) {
    if (grant.isEmpty()) {
      return Optional.empty();
    } else if (grant.get().ofJob().memoryMb() == 0 && STOPPED_BY_A_KILL.isEmpty()) {
      return Optional.of(FIRST);
    }
    return HOST_IS_PROTECTED ? Optional.of(ORDINARY) : Optional.empty();
  }

  /** False if the process has ended, or has become another user's. */
  boolean giveTo(int pid) {
    try {
      Fds.writeControl(ProcFiles.path(pid, "oom_score_adj"), value);
      return true;
    } catch (OsException e) {
      return false;
    }
  }

  /** For a task that already runs, and may have forked. Later children inherit the score. */
  void giveToFamily(int pid) {
    if (giveTo(pid)) {
      SPACE
          .splitAsStream(read(ProcFiles.path(pid, "task/" + pid + "/children")))
          .filter(child -> !child.isEmpty())
          .forEach(child -> giveToFamily(Integer.parseInt(child)));
    }
  }

  private static String read(Path file) {
    try {
      return Files.readString(file);
    } catch (IOException goneOrHidden) {
      return "";
    }
  }
}
