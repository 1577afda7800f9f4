package dev.muster.slurm.option;

import static java.util.Objects.requireNonNull;

import dev.muster.slurm.option.Option.Argument;
import dev.muster.slurm.option.Option.Support;
import dev.muster.slurm.text.Units;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;

/** The variables that stand for options, where a command line is silent. */
public final class InputVariables {
  /** What all three commands read, each with a prefix of its own. */
  private static final String COMMON =
      """
      TRES_PER_TASK TRES_BIND ACCOUNT ACCTG_FREQ CLUSTERS CONSTRAINT CORE_SPEC CPUS_PER_GPU
      DEBUG=verbose DELAY_BOOT EXCLUSIVE GPU_BIND GPU_FREQ GPUS GPUS_PER_NODE GPUS_PER_TASK GRES
      GRES_FLAGS HINT MEM_BIND MEM_PER_CPU MEM_PER_GPU MEM_PER_NODE=mem NETWORK NO_KILL OVERCOMMIT
      PARTITION POWER PROFILE QOS REQ_SWITCH=switches RESERVATION SIGNAL SPREAD_JOB THREAD_SPEC
      THREADS_PER_CORE TIMELIMIT=time USE_MIN_NODES WAIT4SWITCH=switches WCKEY""";

  private static final String CONTAINERS =
      "CONTAINER CONTAINER_ID CONTAINER_TYPE SEGMENT_SIZE=segment";

  /** An optional argument of these is a number. For other flags, a number says yes or no. */
  private static final Set<Option<?>> NUMERIC =
      Set.of(Options.KILL_ON_BAD_EXIT, Options.IMMEDIATE, Options.OOM_KILL_STEP);

  private static final InputVariables SBATCH =
      new InputVariables(Command.SBATCH)
          .add("SLURM_", "CLUSTERS HINT")
          .add("SBATCH_", COMMON)
          .add("SBATCH_", CONTAINERS)
          .add(
              "SBATCH_",
              """
              ARRAY_INX=array BATCH DISTRIBUTION ERROR EXPORT GET_USER_ENV IGNORE_PBS INPUT JOB_NAME
              NO_REQUEUE OPEN_MODE OUTPUT REQUEUE WAIT WAIT_ALL_NODES""");

  private static final InputVariables SALLOC =
      new InputVariables(Command.SALLOC)
          .add("SLURM_", "CLUSTERS HINT")
          .add("SALLOC_", COMMON)
          .add("SALLOC_", CONTAINERS)
          .add(
              "SALLOC_",
              "BELL BURST_BUFFER=bb IMMEDIATE KILL_CMD=kill-command NO_BELL WAIT_ALL_NODES");

  private static final InputVariables SRUN =
      new InputVariables(Command.SRUN)
          .add("SLURM_", COMMON)
          .add(
              "SLURM_",
              """
              BCAST BCAST_EXCLUDE BURST_BUFFER=bb COMPRESS CPU_BIND CPU_FREQ_REQ=cpu-freq
              CPUS_PER_TASK DEPENDENCY DISABLE_STATUS DISTRIBUTION EPILOG EXACT EXPORT_ENV=export
              IMMEDIATE JOB_ID=jobid NNODES=nodes JOB_NUM_NODES=nodes KILL_BAD_EXIT=kill-on-bad-exit
              LABELIO=label MPI_TYPE=mpi NPROCS=ntasks NTASKS NTASKS_PER_CORE NTASKS_PER_GPU
              NTASKS_PER_NODE NTASKS_PER_SOCKET OOMKILLSTEP=oom-kill-step OPEN_MODE OVERLAP PROLOG
              REMOTE_CWD=chdir RESV_PORTS SEND_LIBS STEP_GRES=gres TASK_EPILOG TASK_PROLOG THREADS
              UNBUFFEREDIO=unbuffered WAIT WORKING_DIR=chdir""")
          .add("SLURMD_", "DEBUG=slurmd-debug")
          .add("SRUN_", CONTAINERS)
          .add("SRUN_", "CPUS_PER_TASK ERROR EXPORT_ENV=export INPUT OUTPUT");

  private final Command command;

  /** Where several stand for one option, the last counts. */
  private final Map<String, Option<?>> options = new LinkedHashMap<>();

  private InputVariables(Command command) {
    this.command = command;
  }

  /** Those of a command. */
  public static InputVariables of(Command command) {
    return switch (command) {
      case SBATCH -> SBATCH;
      case SALLOC -> SALLOC;
      case SRUN -> SRUN;
    };
  }

  /** Their options, with those of the command line laid over them. */
  public OptionValues under(OptionValues commandLine, Map<String, String> environment) {
    OptionValues values = new OptionValues(command);
    options.forEach(
        (variable, option) -> {
          String value = environment.get(variable);
          if (value != null && !commandLine.has(option) && !isPassedOver(option, value)) {
            read(values, option, new Word(value, variable + ": "));
          }
        });
    values.overrideWith(commandLine);
    return values;
  }

  Map<String, Option<?>> options() {
    return options;
  }

  /**
   * A job's variables reach every {@code srun} in it, and would be warned of each time. Those of an
   * outer job are empty.
   */
  private boolean isPassedOver(Option<?> option, String value) {
    Support support = option.support(command);
    return command == Command.SRUN
        && (value.isEmpty() || support == Support.IGNORED || support == Support.MOOT);
  }

  private static void read(OptionValues values, Option<?> option, Word value) {
    String plain = Units.plain(value.text());
    if (option.argument() == Argument.REQUIRED || NUMERIC.contains(option)) {
      if (!plain.isEmpty()) {
        values.add(option, value);
      }
    } else if (plain.matches("|yes|true|0*[1-9]\\d*|exclusive")) {
      values.add(option, new Word("", value.place()));
    } else if (option.argument() == Argument.OPTIONAL && !plain.matches("no|false|0+")) {
      values.add(option, value);
    }
  }

  /** Each name is its option's in capitals, unless that follows it. */
  private InputVariables add(String prefix, String entries) {
    for (String entry : entries.split("\\s+", -1)) {
      String[] names = entry.split("=", 2);
      String option = "--" + Units.plain(names[names.length - 1]).replace('_', '-');
      options.put(prefix + names[0], requireNonNull(Options.of(command).get(option), option));
    }
    return this;
  }
}
