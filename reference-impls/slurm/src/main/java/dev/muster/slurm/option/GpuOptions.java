package dev.muster.slurm.option;

import dev.muster.api.Resource;
import dev.muster.api.WorkSpec;
import dev.muster.slurm.task.Attributes;
import dev.muster.slurm.task.GpuBinding;
import java.util.List;
import java.util.stream.Stream;

/**
 * Applies {@code --gres} and the options for GPUs. Slurm takes GPUs per node, per task and in all
 * at once, and a spec takes them in one way, so the other ways become numbers of nodes or tasks.
 */
final class GpuOptions {
  private final OptionValues options;
  private final WorkSpec.Builder<?> spec;
  private final List<Resource> perNode;
  private final List<Resource> perTask;
  private final List<Resource> inAll;
  private int nodes;
  private int tasks;
  private int tasksPerNode;

  private GpuOptions(OptionValues options, WorkSpec.Builder<?> spec) {
    this.options = options;
    this.spec = spec;
    List<Resource> gres = gpus(options, Options.GRES);
    List<Resource> own = gpus(options, Options.GPUS_PER_NODE);
    if (!gres.isEmpty() && !own.isEmpty() && count(gres) != count(own)) {
      throw options.error(Options.GPUS_PER_NODE, "--gres asks for another number of GPUs");
    }
    perNode = own.isEmpty() ? gres : withTypeOf(own, gres);
    perTask = gpus(options, Options.GPUS_PER_TASK);
    inAll = gpus(options, Options.GPUS);
    nodes = options.get(Options.NODES).map(NodeCount::min).orElse(1);
    tasks = options.get(Options.TASKS).orElse(0);
    tasksPerNode = options.get(Options.TASKS_PER_NODE).orElse(0);
  }

  static void apply(OptionValues options, WorkSpec.Builder<?> spec) {
    options.apply(
        Options.GRES,
        all ->
            all.stream()
                .filter(resource -> !isGpu(resource) && resource.count() > 0)
                .forEach(spec::resourcePerNode));
    GpuOptions gpus = new GpuOptions(options, spec);
    if (options.command() == Command.SRUN) {
      gpus.applyToStep();
    } else {
      gpus.applyToJob();
    }
  }

  /** The job has its GPUs already, so the narrowest request says which of them a task sees. */
  private void applyToStep() {
    if (!perTask.isEmpty()) {
      perTask.forEach(spec::resourcePerTask);
      scale(count(perTask), 1);
    } else if (!perNode.isEmpty()) {
      perNode.forEach(spec::resourcePerNode);
      scale(count(perNode) * nodes, allTasks());
    } else {
      inAll.forEach(spec::resource);
      if (inAll.isEmpty() && namesGpus(options)) {
        spec.resourcePerNode(Resource.gpus(0));
      }
      scale(count(inAll), allTasks());
    }
    options
        .text(Options.GPU_BINDING)
        .filter(binding -> !GpuBinding.parse(binding).isOpen())
        .or(() -> options.get(Options.TASKS_PER_GPU).map(each -> "single:" + each))
        .ifPresent(binding -> spec.attribute(Attributes.GPU_BINDING, binding));
  }

  /** Whether any option gives a number of GPUs, which may be 0. */
  static boolean namesGpus(OptionValues options) {
    return Stream.of(Options.GRES, Options.GPUS, Options.GPUS_PER_NODE, Options.GPUS_PER_TASK)
        .flatMap(option -> options.get(option).stream().flatMap(List::stream))
        .anyMatch(GpuOptions::isGpu);
  }

  private void applyToJob() {
    if (!perNode.isEmpty()) {
      options.apply(Options.GPUS, unused -> nodesFromTotal());
      options.apply(Options.GPUS_PER_TASK, unused -> tasksFromNode());
      withTypeOf(withTypeOf(perNode, perTask), inAll).forEach(spec::resourcePerNode);
      scale(count(perNode) * nodes, allTasks());
    } else if (!perTask.isEmpty()) {
      options.apply(Options.GPUS, unused -> tasksFromTotal());
      withTypeOf(perTask, inAll).forEach(spec::resourcePerTask);
      scale(count(perTask), 1);
    } else {
      inAll.forEach(spec::resource);
      scale(count(inAll), allTasks());
    }
  }

  private void nodesFromTotal() {
    if (inAll.isEmpty()) {
      return;
    }
    NodeCount allowed = options.get(Options.NODES).orElse(new NodeCount(1, Integer.MAX_VALUE));
    nodes = quotient(inAll, perNode, "node");
    if (nodes < allowed.min() || nodes > allowed.max()) {
      throw new IllegalArgumentException("that many fill " + nodes + " nodes, against --nodes");
    }
    spec.nodes(nodes);
  }

  private void tasksFromNode() {
    if (perTask.isEmpty()) {
      return;
    }
    int most = (int) Math.min(Integer.MAX_VALUE, count(perNode) / count(perTask));
    if (most < Math.max(1, tasksPerNode)) {
      throw new IllegalArgumentException("a node's tasks need more GPUs than the job has there");
    }
    if (tasksPerNode == 0) {
      tasksPerNode = tasks == 0 ? most : Math.min(most, tasks);
      spec.tasksPerNode(tasksPerNode);
    }
  }

  private void tasksFromTotal() {
    if (inAll.isEmpty()) {
      return;
    }
    int needed = quotient(inAll, perTask, "task");
    boolean given = tasks > 0 || (tasksPerNode > 0 && options.has(Options.NODES));
    if (given && allTasks() != needed) {
      throw new IllegalArgumentException("that many serve " + needed + " tasks, not " + allTasks());
    }
    spec.tasks(needed);
  }

  private long allTasks() {
    return tasks > 0 ? tasks : (long) nodes * Math.max(1, tasksPerNode);
  }

  /** Turns CPUs and memory for each GPU into a task's, where so many tasks have so many GPUs. */
  private void scale(long gpus, long among) {
    for (Option<?> option : List.of(Options.CPUS_PER_GPU, Options.MEMORY_PER_GPU)) {
      if (gpus == 0 && options.has(option)) {
        String asker = options.command() == Command.SRUN ? "step" : "job";
        throw options.error(option, "the " + asker + " asks for no GPUs");
      }
    }
    double cpus =
        options
            .get(Options.CPUS_PER_GPU)
            .map(each -> Math.ceil((double) each * gpus / among))
            .orElse((double) options.get(Options.CPUS_PER_TASK).orElse(1));
    options.apply(Options.CPUS_PER_GPU, unused -> spec.cpusPerTask((int) cpus));
    options.apply(
        Options.MEMORY_PER_GPU,
        each -> {
          if (perNode.isEmpty() || (options.command() == Command.SRUN && !perTask.isEmpty())) {
            spec.memoryPerCpuMb((long) Math.ceil((double) each * gpus / among / cpus));
          } else {
            spec.memoryPerNodeMb((long) ((double) each * count(perNode)));
          }
        });
  }

  private static int quotient(List<Resource> all, List<Resource> each, String unit) {
    if (count(all) % count(each) != 0) {
      throw new IllegalArgumentException(
          count(all) + " is no multiple of the " + count(each) + " GPUs for each " + unit);
    }
    return (int) Math.min(Integer.MAX_VALUE, count(all) / count(each));
  }

  /** A type that is named once holds for the whole job. */
  private static List<Resource> withTypeOf(List<Resource> gpus, List<Resource> other) {
    return gpus.size() == 1 && gpus.get(0).type().isEmpty() && other.size() == 1
        ? List.of(other.get(0).withCount(count(gpus)))
        : gpus;
  }

  private static List<Resource> gpus(OptionValues options, Option<List<Resource>> option) {
    return options.get(option).orElse(List.of()).stream()
        .filter(resource -> isGpu(resource) && resource.count() > 0)
        .toList();
  }

  private static boolean isGpu(Resource resource) {
    return resource.name().equals(Resource.GPU);
  }

  /** How many GPUs an option asks for. */
  static long count(OptionValues options, Option<List<Resource>> option) {
    return count(gpus(options, option));
  }

  private static long count(List<Resource> resources) {
    return resources.stream().mapToLong(Resource::count).sum();
  }
}
