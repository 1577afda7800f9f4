package dev.muster.slurm.option;

import dev.muster.slurm.text.Units;
import java.util.Map;
import java.util.stream.Stream;

/** Turns {@code --ntasks-per-gpu} into the numbers of tasks or GPUs that were left out. */
final class TasksPerGpu {
  private final OptionValues options;
  private final long each;
  private final long tasks;
  private final long tasksPerNode;

  /** 0 if it is left open. */
  private final long nodes;

  private TasksPerGpu(OptionValues options, int each) {
    this.options = options;
    this.each = each;
    tasks = options.get(Options.TASKS).orElse(0);
    tasksPerNode = options.get(Options.TASKS_PER_NODE).orElse(0);
    nodes = options.get(Options.NODES).map(NodeCount::min).orElse(0);
  }

  static void resolve(OptionValues options, Map<String, String> environment) {
    options.apply(
        Options.TASKS_PER_GPU,
        each -> {
          if (options.get(Options.NODES).filter(range -> range.max() > range.min()).isPresent()) {
            throw new IllegalArgumentException("it cannot go with a range of nodes");
          }
          TasksPerGpu request = new TasksPerGpu(options, each);
          if (options.command() == Command.SRUN) {
            request.sizeStep(environment.getOrDefault("SLURM_GPUS_ON_NODE", ""));
          } else {
            request.sizeJob();
          }
        });
  }

  private void sizeJob() {
    long perNode = gpusPerNode();
    long inAll = GpuOptions.count(options, Options.GPUS);
    if (perNode == 0 && inAll == 0 && tasksPerNode > 0) {
      perNode = quotient(tasksPerNode, each);
      options.set(Options.GPUS_PER_NODE, perNode);
    } else if (perNode == 0 && inAll == 0 && tasks > 0) {
      inAll = quotient(tasks, each);
      options.set(Options.GPUS, inAll);
    }
    if (perNode > 0) {
      agree(Options.TASKS_PER_NODE, perNode * each);
      if (tasks > 0 && nodes == 0 && inAll == 0) {
        options.set(Options.NODES, quotient(tasks, perNode * each));
      } else if (tasks > 0) {
        agree(Options.TASKS, (inAll > 0 ? inAll : perNode * nodes) * each);
      }
    } else if (inAll == 0) {
      throw new IllegalArgumentException("give a number of GPUs or of tasks with it");
    } else if (each > 1 && nodes > 0 && inAll % nodes != 0) {
      throw new IllegalArgumentException(inAll + " GPUs do not divide among " + nodes + " nodes");
    } else {
      agree(Options.TASKS, inAll * each);
    }
  }

  /**
   * A step may have fewer tasks than its GPUs could serve, and takes only the GPUs that they need.
   */
  private void sizeStep(String gpusOfCaller) {
    boolean counted = tasks > 0 || tasksPerNode > 0;
    if (!GpuOptions.namesGpus(options) && counted) {
      takeGpusForTasks();
    } else if (!counted && GpuOptions.count(options, Options.GPUS) > 0) {
      options.set(Options.TASKS, GpuOptions.count(options, Options.GPUS) * each);
    } else if (!counted && gpusPerNode() > 0) {
      options.set(Options.TASKS_PER_NODE, gpusPerNode() * each);
    } else if (!GpuOptions.namesGpus(options)) {
      if (gpusOfCaller.isEmpty()) {
        throw new IllegalArgumentException("give a number of GPUs or of tasks with it");
      }
      options.set(Options.TASKS_PER_NODE, Units.count(gpusOfCaller) * each);
    }
  }

  private void takeGpusForTasks() {
    if (tasks == 0) {
      options.set(Options.GPUS_PER_NODE, divideUp(tasksPerNode, each));
    } else if (each == 1) {
      options.remove(Options.TASKS_PER_GPU);
      options.set(Options.GPUS_PER_TASK, 1);
    } else if (nodes == 0) {
      options.set(Options.GPUS, divideUp(tasks, each));
    } else {
      options.set(Options.GPUS_PER_NODE, divideUp(divideUp(tasks, nodes), each));
    }
  }

  private long gpusPerNode() {
    return Stream.of(Options.GRES, Options.GPUS_PER_NODE)
        .mapToLong(option -> GpuOptions.count(options, option))
        .max()
        .orElseThrow();
  }

  private void agree(Option<Integer> option, long count) {
    if (options.get(option).filter(given -> given != count).isPresent()) {
      throw new IllegalArgumentException(
          "the GPUs make " + option + "=" + count + ", not " + options.get(option).orElseThrow());
    }
    options.set(option, count);
  }

  private static long quotient(long all, long part) {
    if (all % part != 0) {
      throw new IllegalArgumentException(all + " tasks are no multiple of " + part);
    }
    return all / part;
  }

  private static long divideUp(long all, long part) {
    return (all + part - 1) / part;
  }
}
