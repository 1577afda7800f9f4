package dev.muster.slurm.option;

import static java.util.Objects.requireNonNull;

import dev.muster.slurm.text.Units;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The {@code SBATCH_*} variables, in which sites and users keep their usual options. */
public final class SbatchVariables {
  /** Each is its option's name in capitals, unless that follows. */
  private static final List<String> NAMES =
      List.of(
          """
          ACCOUNT ARRAY_INX=array BATCH CLUSTERS CONSTRAINT CONTAINER CPUS_PER_GPU DISTRIBUTION ERROR
          EXCLUSIVE EXPORT GPUS GPUS_PER_NODE GPUS_PER_TASK GRES IGNORE_PBS INPUT JOB_NAME MEM_PER_CPU
          MEM_PER_GPU MEM_PER_NODE=mem NO_REQUEUE OPEN_MODE OUTPUT OVERCOMMIT PARTITION QOS REQUEUE
          RESERVATION SIGNAL TIMELIMIT=time WAIT_ALL_NODES"""
              .split("\\s+", -1));

  private SbatchVariables() {}

  /** Their options, with those of the command line laid over them. */
  public static OptionValues under(OptionValues commandLine, Map<String, String> environment) {
    OptionValues options = new OptionValues(Command.SBATCH);
    for (String entry : NAMES) {
      String[] names = entry.split("=", 2);
      String variable = "SBATCH_" + names[0];
      String value = environment.get(variable);
      Option<?> option =
          requireNonNull(
              Options.of(Command.SBATCH)
                  .get("--" + Units.plain(names[names.length - 1]).replace('_', '-')));
      if (value == null || commandLine.has(option)) {
        continue;
      }
      if (option.argument() == Option.Argument.REQUIRED) {
        if (!value.isEmpty()) {
          options.add(option, new Word(value, variable + ": "));
        }
      } else if (!Set.of("0", "no").contains(Units.plain(value))) {
        String argument = Units.plain(value).matches("yes|\\d+|exclusive") ? "" : value;
        options.add(option, new Word(argument, variable + ": "));
      }
    }
    options.overrideWith(commandLine);
    return options;
  }
}
