package dev.muster.process.container;

import dev.muster.process.keeper.CgroupMove;
import dev.muster.process.launch.Caveat;
import dev.muster.process.launch.Grant;
import dev.muster.process.launch.Placement;
import dev.muster.process.procfs.ProcFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.regex.Pattern;

/** A task's {@code oom_score_adj}, by which the kernel picks its victim when memory runs out. */
public enum OomScore {
  /** The task is killed before any process that lacks this score, however large that is. */
  FIRST(1000),
  /**
   * The task is chosen by its size. It must not inherit its host's protection, or no limit could
   * end it.
   */
  ORDINARY(0);

  private static final Pattern SPACE = Pattern.compile(" ");
  private static final boolean HOST_IS_PROTECTED =
      read(Path.of("/proc/self/oom_score_adj")).startsWith("-");

  /**
   * The host's unit, if systemd stops it after an OOM kill. Its tasks must then not be killed
   * first.
   */
  private static final Optional<SystemdUnit> STOPPED_BY_A_KILL =
      SystemdUnit.of(OwnCgroup.read()).filter(SystemdUnit::stopsOnOomKill);

  private final int value;

  OomScore(int value) {
    this.value = value;
  }

  /** Has the class look at its host now, and not during a start. */
  static void load() {}

  /** Warns of a host that systemd stops when the kernel kills any of its tasks. */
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

  /** The score for a job's tasks, or none if the one that they inherit is right. */
  static Optional<OomScore> of(Optional<Grant> grant) {
    if (grant.isEmpty()) {
      return Optional.empty();
    } else if (grant.get().ofJob().memoryMb() == 0 && STOPPED_BY_A_KILL.isEmpty()) {
      return Optional.of(FIRST);
    }
    return HOST_IS_PROTECTED ? Optional.of(ORDINARY) : Optional.empty();
  }

  /** The placement of a job's tasks in these cgroups, with their score. */
  static Placement placement(List<Path> cgroups, Optional<Grant> grant) {
    Optional<OomScore> score = of(grant);
    return new Placement(
        cgroups, score.isEmpty() ? OptionalInt.empty() : OptionalInt.of(score.get().value));
  }

  /** Sets the score of a running task and of its descendants. Later children inherit it. */
  void giveToFamily(int pid) {
    if (CgroupMove.setOomScore(pid, value)) {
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
