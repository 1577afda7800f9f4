package dev.muster.slurm.conf;

import dev.muster.slurm.conf.ConfLines.Pair;
import dev.muster.slurm.text.Units;
import java.util.List;
import java.util.function.BooleanSupplier;

/** What the lines of a {@code cgroup.conf} add up to. */
public final class CgroupLines {
  static final Keys<CgroupLines> KEYS =
      new Keys<CgroupLines>()
          .add("ConstrainCores", (c, v) -> c.cores = Units.yesOrNo(v))
          .add("ConstrainRAMSpace", (c, v) -> c.memory = Units.yesOrNo(v))
          .add("ConstrainSwapSpace", (c, v) -> c.memoryRequired |= Units.yesOrNo(v))
          .refuseIf(
              "ConstrainDevices",
              Keys.OFF,
              c -> c.hasDevices.getAsBoolean(),
              "a job could open GPUs and other devices that it was not given",
              "remove it, if the variables that name a job's GPUs are enough")
          .refuseUnless(
              "AllowedRAMSpace MaxRAMPercent MaxSwapPercent",
              "100(\\.0*)?",
              "a job would be held to exactly the memory that it asked for",
              "set it to 100")
          .refuseUnless("AllowedSwapSpace", "0(\\.0*)?", "a job would get no swap", "set it to 0")
          .refuseUnless(
              "MinRAMSpace",
              "([12]?\\d|30)m?",
              "a job would be held to exactly the memory that it asked for",
              OtherSlurmKeys.REMOVE)
          .refuse(
              "ConstrainKmemSpace",
              "the kernel's memory would have no limit of its own",
              OtherSlurmKeys.REMOVE)
          .ignore(
              """
              AllowedDevicesFile AllowedKmemSpace CgroupAutomount CgroupJobIdPaths CgroupMountpoint
              CgroupPlugin CgroupReleaseAgentDir CgroupSlice EnableControllers
              EnableExtraControllers IgnoreSystemd IgnoreSystemdOnFailure MaxKmemPercent
              MemorySwappiness MinKmemSpace SignalChildrenProcesses SystemdTimeout TaskAffinity
              """);

  private final Findings findings;
  private final BooleanSupplier hasDevices;
  private boolean cores = true;
  private boolean memory = true;
  private boolean memoryRequired;

  CgroupLines(Findings findings, BooleanSupplier hasDevices) {
    this.hasDevices = hasDevices;
    this.findings = findings;
  }

  /** There is a file, so what it leaves out is off, as in Slurm. */
  void begin() {
    cores = false;
    memory = false;
  }

  /** Another key asks for the limit, whatever {@code ConstrainRAMSpace} says. */
  void requireMemoryLimit() {
    memoryRequired = true;
  }

  void read(List<Pair> pairs) {
    pairs.forEach(pair -> KEYS.apply(pair, this, findings));
  }

  public boolean cores() {
    return cores;
  }

  public boolean memory() {
    return memory || memoryRequired;
  }
}
