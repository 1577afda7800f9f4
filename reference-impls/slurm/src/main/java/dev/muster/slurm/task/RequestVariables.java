package dev.muster.slurm.task;

import static java.util.Map.entry;

import dev.muster.api.JobSpec;
import dev.muster.api.Resource;
import dev.muster.api.WorkSpec;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;

/** The variables that repeat what a job asked for. */
public final class RequestVariables {
  /** The options whose argument a job keeps in an attribute, and the variable that shows each. */
  public static final Map<String, String> BY_OPTION =
      Map.ofEntries(
          entry("--cpus-per-gpu", "SLURM_CPUS_PER_GPU"),
          entry("--dependency", "SLURM_JOB_DEPENDENCY"),
          entry("--gpu-bind", "SLURM_GPU_BIND"),
          entry("--gpu-freq", "SLURM_GPU_FREQ"),
          entry("--gpus", "SLURM_GPUS"),
          entry("--gpus-per-node", "SLURM_GPUS_PER_NODE"),
          entry("--gpus-per-task", "SLURM_GPUS_PER_TASK"),
          entry("--mem-per-gpu", "SLURM_MEM_PER_GPU"),
          entry("--network", "SLURM_NETWORK"),
          entry("--ntasks-per-core", "SLURM_NTASKS_PER_CORE"),
          entry("--ntasks-per-gpu", "SLURM_NTASKS_PER_GPU"),
          entry("--ntasks-per-socket", "SLURM_NTASKS_PER_SOCKET"),
          entry("--oom-kill-step", "SLURM_OOMKILLSTEP"),
          entry("--open-mode", "SLURM_OPEN_MODE"),
          entry("--profile", "SLURM_PROFILE"),
          entry("--qos", "SLURM_JOB_QOS"),
          entry("--segment", "SLURM_JOB_SEGMENT_SIZE"),
          entry("--threads-per-core", "SLURM_THREADS_PER_CORE"));

  private RequestVariables() {}

  /** Those that apply to this job. */
  public static Map<String, String> of(JobSpec job) {
    Map<String, String> variables = new HashMap<>();
    job.attributes()
        .forEach(
            (attribute, value) ->
                Attributes.option(attribute)
                    .map(BY_OPTION::get)
                    .ifPresent(name -> variables.put(name, value)));
    // Zero asks for all of a node, and is no size to give a program.
    job.memoryPerNodeMb().stream()
        .filter(size -> size > 0)
        .forEach(size -> variables.put("SLURM_MEM_PER_NODE", Long.toString(size)));
    job.memoryPerCpuMb().ifPresent(size -> variables.put("SLURM_MEM_PER_CPU", Long.toString(size)));
    perTask(job).ifPresent(text -> variables.put("SLURM_TRES_PER_TASK", text));
    return variables;
  }

  /** What each task has, as {@code --tres-per-task} writes it. */
  private static Optional<String> perTask(WorkSpec spec) {
    StringJoiner list = new StringJoiner(",");
    spec.cpusPerTask().ifPresent(cpus -> list.add("cpu=" + cpus));
    for (Resource each : spec.resourcesPerTask()) {
      list.add(
          "gres/" + each.name() + each.type().map(":"::concat).orElse("") + "=" + each.count());
    }
    return Optional.of(list.toString()).filter(text -> !text.isEmpty());
  }
}
