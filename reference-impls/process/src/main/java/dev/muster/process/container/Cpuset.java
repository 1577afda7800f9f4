package dev.muster.process.container;

import dev.muster.process.cpu.CpuList;
import dev.muster.process.linux.Fds;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.List;

/** The files by which the kernel holds a cgroup to particular CPUs, in either version. */
final class Cpuset {
  private static final String CPUS = "cpuset.cpus";

  private Cpuset() {}

  /**
   * A new cpuset of version 1 has no CPU and no memory, and takes no process. So the root of a tree
   * is given its parent's, and has those below it begin with its own.
   */
  static void prepareRoot(Path root) throws IOException {
    for (String file : List.of(CPUS, "cpuset.mems")) {
      Fds.writeControl(root.resolve(file), Files.readString(root.resolveSibling(file)));
    }
    Fds.writeControl(root.resolve("cgroup.clone_children"), "1");
  }

  /** With no CPUs it keeps its parent's. */
  static void limit(Path cgroup, BitSet cpus) {
    if (!cpus.isEmpty()) {
      Fds.writeControl(cgroup.resolve(CPUS), CpuList.format(cpus));
    }
  }
}
