package dev.muster.slurm.conf;

import dev.muster.api.JobSpec;
import dev.muster.api.MemoryRules;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What the cluster, or a partition, says of counting and limiting memory. Zero is no limit. */
final class MemoryKeys {
  private @Nullable Boolean counted;
  private long maxPerCpuMb;
  private long maxPerNodeMb;

  /** Declares the flags of {@code SelectTypeParameters}. */
  static <T> void declare(Keys<T> keys, Function<T, MemoryKeys> part) {
    Keys<T> flags = keys.flags("SelectTypeParameters", target -> part.apply(target).counted = null);
    for (String unit : new String[] {"CR_CPU", "CR_Core", "CR_Socket"}) {
      flags.add(unit, (target, v) -> part.apply(target).counted = false);
      flags.add(unit + "_Memory", (target, v) -> part.apply(target).counted = true);
    }
    flags
        .add("CR_Memory", (target, v) -> part.apply(target).counted = true)
        .ignore(
            """
            CR_CORE_DEFAULT_DIST_BLOCK CR_LLN CR_NO_DIST_TOPO_BLOCK CR_ONE_TASK_PER_CORE
            CR_Pack_Nodes ENFORCE_BINDING_GRES LL_SHARED_GRES MULTIPLE_SHARING_GRES_PJ
            ONE_TASK_PER_SHARING_GRES OTHER_CONS_RES OTHER_CONS_TRES
            """);
  }

  /** A limit replaces one of the other kind, as one that a DEFAULT line has set. */
  void maxPerCpu(long mebibytes) {
    maxPerCpuMb = mebibytes;
    maxPerNodeMb = mebibytes == 0 ? maxPerNodeMb : 0;
  }

  void maxPerNode(long mebibytes) {
    maxPerNodeMb = mebibytes;
    maxPerCpuMb = mebibytes == 0 ? maxPerCpuMb : 0;
  }

  /** These rules in place of the cluster's; empty if they say nothing. */
  Optional<MemoryRules> over(MemoryRules cluster) {
    MemoryRules rules = counted == null ? cluster : cluster.counted(counted);
    if (maxPerCpuMb > 0 || maxPerNodeMb > 0) {
      rules = rules.maxPerCpuMb(maxPerCpuMb).maxPerNodeMb(maxPerNodeMb);
    }
    return Optional.of(rules).filter(own -> !own.equals(cluster));
  }

  /** A job that asks for too much for each CPU gets a multiple of its CPUs, with less for each. */
  static JobSpec within(long maxPerCpuMb, JobSpec job) {
    long asked = job.memoryPerCpuMb().orElse(0);
    if (asked <= maxPerCpuMb) {
      return job;
    }
    long factor = (asked + maxPerCpuMb - 1) / maxPerCpuMb;
    return job.toBuilder()
        .cpusPerTask((int) Math.min(Integer.MAX_VALUE, job.cpusPerTask().orElse(1) * factor))
        .memoryPerCpuMb((asked + factor - 1) / factor)
        .build();
  }
}
