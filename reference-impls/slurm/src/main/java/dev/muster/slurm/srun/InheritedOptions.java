package dev.muster.slurm.srun;

import dev.muster.slurm.option.Command;
import dev.muster.slurm.option.NodeCount;
import dev.muster.slurm.option.Option;
import dev.muster.slurm.option.OptionValues;
import dev.muster.slurm.option.Options;
import dev.muster.slurm.option.Word;
import dev.muster.slurm.text.Units;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** The options that {@code srun} takes from its environment, where its command line is silent. */
final class InheritedOptions {
  private final Map<String, String> environment;
  private final OptionValues given;
  private final OptionValues options = new OptionValues(Command.SRUN);

  private InheritedOptions(Map<String, String> environment, OptionValues given) {
    this.environment = environment;
    this.given = given;
  }

  /** The command line's options, completed from the environment. */
  static OptionValues under(OptionValues given, Map<String, String> environment) {
    return new InheritedOptions(environment, given).complete();
  }

  private OptionValues complete() {
    inherit(Options.TASKS, "SLURM_NTASKS", "SLURM_NPROCS");
    inherit(Options.TASKS_PER_NODE, "SLURM_NTASKS_PER_NODE");
    inherit(Options.CPUS_PER_TASK, "SRUN_CPUS_PER_TASK", "SLURM_CPUS_PER_TASK");
    inherit(Options.DISTRIBUTION, "SLURM_DISTRIBUTION");
    inherit(Options.KILL_ON_BAD_EXIT, "SLURM_KILL_BAD_EXIT");
    inherit(Options.EXPORT, "SRUN_EXPORT_ENV", "SLURM_EXPORT_ENV");
    // Without a request, a step sees all that the job's other GPU options gave it.
    if (Stream.of(Options.GRES, Options.GPUS, Options.GPUS_PER_NODE).noneMatch(given::has)) {
      inherit(Options.GPUS_PER_TASK, "SLURM_GPUS_PER_TASK");
    }
    inheritFlag(Options.OVERCOMMIT, "SLURM_OVERCOMMIT");
    inheritFlag(Options.OVERLAP, "SLURM_OVERLAP");
    inheritFlag(Options.EXACT, "SLURM_EXACT");
    inheritFlag(Options.LABEL, "SLURM_LABELIO");
    inheritFlag(Options.UNBUFFERED, "SLURM_UNBUFFEREDIO");
    options.overrideWith(given);
    if (!given.has(Options.NODES)) {
      inferNodes();
    }
    reconcileTasksPerNode();
    return options;
  }

  /** A step spreads over all the job's nodes, or those that it names, as far as its tasks go. */
  private void inferNodes() {
    int named = given.get(Options.NODE_LIST).map(nodes -> Set.copyOf(nodes).size()).orElse(0);
    boolean fullySized = given.has(Options.TASKS) && given.has(Options.TASKS_PER_NODE);
    if (fullySized) {
      return;
    }
    if (named > 0) {
      set(Options.NODES, named);
    } else if (!given.has(Options.EXCLUDE) && !given.has(Options.RELATIVE)) {
      inherit(Options.NODES, "SLURM_JOB_NUM_NODES", "SLURM_NNODES");
      int tasks = options.get(Options.TASKS).orElse(Integer.MAX_VALUE);
      if (options.get(Options.NODES).filter(nodes -> nodes.min() > tasks).isPresent()) {
        set(Options.NODES, tasks);
      }
    }
  }

  /** Settles it when the tasks do not fit on the nodes, and one of the counts was inherited. */
  private void reconcileTasksPerNode() {
    int tasks = options.get(Options.TASKS).orElse(0);
    long room =
        (long) options.get(Options.TASKS_PER_NODE).orElse(Integer.MAX_VALUE)
            * options.get(Options.NODES).map(NodeCount::max).orElse(Integer.MAX_VALUE);
    boolean tasksGiven = given.has(Options.TASKS);
    boolean perNodeGiven = given.has(Options.TASKS_PER_NODE);
    if (tasks <= room || (tasksGiven && perNodeGiven)) {
      return;
    }
    if (!tasksGiven && (!perNodeGiven || environment.containsKey("SLURM_NTASKS_PER_NODE"))) {
      set(Options.TASKS, room); // The job's count only followed from its own tasks per node.
      return;
    }
    if (perNodeGiven) {
      options.warn("--ntasks-per-node is ignored: it leaves no room for SLURM_NTASKS=" + tasks);
    }
    options.remove(Options.TASKS_PER_NODE);
  }

  private void inherit(Option<?> option, String... variables) {
    for (String name : variables) {
      String value = environment.getOrDefault(name, "");
      if (!value.isEmpty() && !given.has(option)) {
        options.add(option, new Word(value, name + ": "));
        return;
      }
    }
  }

  private void inheritFlag(Option<?> option, String variable) {
    if (!Set.of("", "0", "no").contains(Units.plain(environment.getOrDefault(variable, "")))) {
      options.add(option, new Word("", variable + ": "));
    }
  }

  private void set(Option<?> option, long value) {
    options.add(option, new Word(Long.toString(value), ""));
  }
}
