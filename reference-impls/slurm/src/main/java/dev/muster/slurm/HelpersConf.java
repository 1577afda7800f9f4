package dev.muster.slurm;

import dev.muster.api.HostList;
import dev.muster.slurm.conf.HelperLines;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** The changeable features that a {@code helpers.conf} describes. Immutable. */
public final class HelpersConf {
  /** The program that serves one feature. Only Muster implements it, so methods may be added. */
  public interface Helper {
    /** The feature. */
    String feature();

    /** The program's absolute path. */
    String program();

    /** Where it does so; if empty, on every node that has no helper of its own for the feature. */
    Optional<HostList> nodes();

    /** Whether the feature takes effect with no reboot. */
    boolean rebootless();
  }

  private record Entry(String feature, String program, Optional<HostList> nodes, boolean rebootless)
      implements Helper {}

  private final HelperLines lines;

  HelpersConf(HelperLines lines) {
    this.lines = lines;
  }

  /** The helpers in the order written; none if there is no such file. */
  public List<Helper> helpers() {
    return lines.offers().stream()
        .<Helper>map(o -> new Entry(o.feature(), o.program(), o.nodes(), o.rebootless()))
        .toList();
  }

  /** Groups of features, of each of which a node has at most one. */
  public List<List<String>> mutuallyExclusive() {
    return lines.exclusive();
  }

  /** The users whose jobs may cause a change; if empty, all may. */
  public List<String> allowedUsers() {
    return lines.users();
  }

  /** The deadline of a call to a helper. */
  public Duration execTime() {
    return lines.execTime();
  }
}
