package dev.muster.slurm.conf;

import dev.muster.slurm.conf.ConfLines.Pair;
import dev.muster.slurm.text.Units;
import java.util.List;

/** What the lines of a {@code cgroup.conf} add up to. */
public final class CgroupLines {
  private static final Keys<CgroupLines> KEYS =
      new Keys<CgroupLines>()
          .add("ConstrainCores", (c, v) -> c.cores = Units.yesOrNo(v))
          .add("ConstrainRAMSpace", (c, v) -> c.memory = Units.yesOrNo(v))
          .ignore(OtherSlurmKeys.CGROUP);

  private final Ignored withoutEffect;
  private boolean cores = true;
  private boolean memory = true;

  CgroupLines(Ignored withoutEffect) {
    this.withoutEffect = withoutEffect;
  }

  /** There is a file, so what it leaves out is off, as in Slurm. */
  void begin() {
    cores = false;
    memory = false;
  }

  void read(List<Pair> pairs) {
    pairs.forEach(pair -> KEYS.apply(pair, this, withoutEffect));
  }

  public boolean cores() {
    return cores;
  }

  public boolean memory() {
    return memory;
  }
}
