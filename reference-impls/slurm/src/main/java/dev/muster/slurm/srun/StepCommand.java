package dev.muster.slurm.srun;

import dev.muster.api.Channel;
import dev.muster.api.JobId;
import dev.muster.api.Program;
import dev.muster.api.Redirect;
import dev.muster.api.ResourceLimit;
import dev.muster.api.StepSpec;
import dev.muster.api.spi.JobContext;
import dev.muster.slurm.command.About;
import dev.muster.slurm.option.Command;
import dev.muster.slurm.option.MpiType;
import dev.muster.slurm.option.OptionParser;
import dev.muster.slurm.option.OptionValues;
import dev.muster.slurm.option.Options;
import dev.muster.slurm.option.Propagation;
import dev.muster.slurm.option.Word;
import dev.muster.slurm.option.WorkOptions;
import dev.muster.slurm.task.Variables;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** An {@code srun} command line, understood. Bad input throws IllegalArgumentException. */
final class StepCommand {
  private static final String USAGE =
      """
      Usage: srun [OPTIONS] COMMAND [ARGUMENTS]
      Runs COMMAND as a step of this job. Outside any it makes one, and takes the options of salloc too.

        -n, --ntasks=N           -N, --nodes=MIN[-MAX]      --ntasks-per-node=N
        -c, --cpus-per-task=N    --mem=SIZE                 --mem-per-cpu=SIZE
        -G, --gpus=[TYPE:]N      --gpus-per-task=[TYPE:]N   --gres=gpu[:TYPE]:N|none
        --ntasks-per-gpu=N       --gpu-bind=none|single:N|per_task:N|map_gpu:LIST
        -w, --nodelist=LIST      -x, --exclude=LIST         -r, --relative=N
        --exact                  --overlap                  -O, --overcommit
        -t, --time=TIME          -I, --immediate[=SECONDS]  -K, --kill-on-bad-exit[=0|1]
        -J, --job-name=NAME      -D, --chdir=DIR            --export=ALL|NONE|LIST
        -i, --input=FILE         -o, --output=FILE          -e, --error=FILE
        -l, --label              -u, --unbuffered           --open-mode=append|truncate
        --pty                    --jobid=ID
        -Q, --quiet              -m, --distribution=block|cyclic|plane=N
        --cpu-bind=[verbose,]none|threads|cores|sockets|ldoms|map_cpu:LIST|mask_cpu:LIST
        --mpi=pmi2|none|list
      """;

  /** A lone colon is an ordinary argument unless the size of another step follows it. */
  private static final Pattern NEXT_COMPONENT =
      Pattern.compile("\0:\0(?:-[nN]\0?\\d|--ntasks|--nodes)");

  /**
   * The daemons of Open MPI and of Hydra, which start a node's ranks and so need all of the job
   * there. Only their newer launchers say so.
   */
  private static final Pattern MPI_DAEMON =
      Pattern.compile("(?:.*/)?(?:orted|prted|hydra_(?:pmi|bstrap)_proxy)");

  private final OptionValues given;
  private final List<String> command;
  private final Propagation propagation;
  private Request request;

  /** The command line's at first, and completed once the job is known. */
  private OptionValues options;

  StepCommand(Request request) {
    this.request = request;
    propagation = request.propagation();
    OptionParser parser = new OptionParser(Command.SRUN, Word.of(request.arguments()));
    given = parser.parse();
    options = given;
    command = parser.operands().stream().map(Word::text).toList();
    if (!command.isEmpty() && MPI_DAEMON.matcher(command.get(0)).matches()) {
      given.add(Options.EXTERNAL_LAUNCHER, new Word("", ""));
    }
  }

  /** Whether the request asks for no notices, which only its command line can. */
  static boolean isQuiet(String command, List<String> arguments) {
    Command name = command.equals("srun") ? Command.SRUN : Command.SALLOC;
    return new OptionParser(name, Word.of(arguments)).parse().has(Options.QUIET);
  }

  /** The job that {@code --jobid} or the caller's variables name. */
  Optional<JobId> namedJob() {
    String variable = request.environment().getOrDefault("SLURM_JOB_ID", "");
    try {
      return given
          .get(Options.JOB_ID)
          .or(() -> Optional.of(variable).filter(id -> !id.isEmpty()).map(JobId::parse));
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException("SLURM_JOB_ID: " + e.getMessage(), e);
    }
  }

  /** Makes it a step of this job. The variables of any other job are dropped. */
  void within(JobContext job) {
    // Whoever sets SLURM_JOB_ID by hand leaves its older name as it was.
    String described = request.environment().getOrDefault("SLURM_JOBID", "");
    if (!described.isEmpty() && !described.equals(Long.toString(job.id().value()))) {
      request = request.without(name -> name.matches("SLURMD?_(?!CONF$).*"));
    }
    options = InheritedOptions.under(given, request.environment(), job);
  }

  /** Makes it the only step of a job that is made for it. */
  void alone() {
    options = InheritedOptions.ofWholeJob(given, request.environment());
  }

  /** Whether it asks for a terminal, which then takes the place of its standard streams. */
  boolean wantsTerminal() {
    if (options.has(Options.PTY)
        && Stream.of(Options.ERROR, Options.INPUT, Options.OUTPUT).anyMatch(options::has)) {
      throw new IllegalArgumentException("--error/--input/--output are incompatible with --pty");
    }
    return options.has(Options.PTY);
  }

  /** Has only task 0 shown, and with nothing held back. */
  void showTerminal() {
    if (options.has(Options.LABEL)) {
      options.warn("--label does not apply to a terminal");
      options.remove(Options.LABEL);
    }
    Stream.of(Options.OUTPUT, Options.ERROR, Options.UNBUFFERED)
        .forEach(option -> options.set(option, 0));
  }

  /** How many of the words follow the program's name. */
  int programArguments() {
    return command.size() - 1;
  }

  OptionValues options() {
    return options;
  }

  /** What to print in place of running anything. */
  Optional<String> information() {
    return options
        .get(Options.HELP)
        .map(given -> USAGE)
        .or(() -> options.get(Options.VERSION).map(given -> About.VERSION))
        .or(() -> options.get(Options.MPI).filter(MpiType.LIST::equals).map(given -> MpiType.ALL));
  }

  /** The caller's view of the files. */
  interface Caller {
    boolean isProgram(String path) throws IOException, InterruptedException;
  }

  StepSpec spec(OutputPlan outputs, Set<ResourceLimit> propagated, Caller caller)
      throws IOException, InterruptedException {
    if (command.isEmpty()) {
      throw new IllegalArgumentException("give a command to run");
    }
    if (NEXT_COMPONENT.matcher("\0" + String.join("\0", command)).find()) {
      throw new IllegalArgumentException("heterogeneous steps are not supported");
    }
    StepSpec.Builder spec =
        StepSpec.of(Program.command(executable(caller), command.subList(1, command.size())));
    if (options.get(Options.MEMORY).equals(Optional.of(0L))) {
      options.remove(Options.MEMORY); // Asks to use the job's memory without taking any.
    }
    WorkOptions.apply(options, spec, callersDirectory(), request.environment());
    propagation.applyTo(spec, options, propagated, request.environment());
    options.apply(Options.KILL_ON_BAD_EXIT, spec::killOnBadExit);
    if (options.has(Options.EXTERNAL_LAUNCHER)) {
      spec.pmi(false); // The launcher has its own way to join its ranks.
    }
    options.apply(Options.MPI, type -> spec.pmi(type == MpiType.PMI2));
    options.apply(Options.RELATIVE, spec::skipNodes);
    options.apply(Options.IMMEDIATE, spec::maxWait);
    WorkOptions.bindCpus(options, spec);
    redirectInput(spec);
    return spec.exact(options.has(Options.EXACT) || options.has(Options.EXCLUSIVE))
        .overlap(options.has(Options.OVERLAP) || options.has(Options.EXTERNAL_LAUNCHER))
        .output(outputs.route(Channel.STDOUT).onNode())
        .error(outputs.route(Channel.STDERR).onNode())
        .build();
  }

  /** Whether the step has another umask than its caller. */
  boolean changesUmask(StepSpec spec) {
    return !spec.umask().equals(propagation.umask());
  }

  /** The client's shell leaves it empty if it has been deleted. */
  private String callersDirectory() {
    if (!request.directory().isEmpty()) {
      return request.directory();
    }
    return options
        .get(Options.DIRECTORY)
        .filter(path -> path.startsWith("/"))
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "the working directory has been deleted; leave it, or give --chdir a full path"));
  }

  /** A name that is not on the caller's {@code PATH} may be a program in the step's directory. */
  private String executable(Caller caller) throws IOException, InterruptedException {
    String name = command.get(0);
    String directory = options.get(Options.DIRECTORY).orElse(".");
    if (name.contains("/")
        || (directory.equals(".") && !request.namesProgram())
        || !caller.isProgram(directory + "/" + name)) {
      return name;
    }
    for (String entry :
        request.environment().getOrDefault("PATH", Variables.DEFAULT_PATH).split(":", -1)) {
      if (caller.isProgram(
          (entry.startsWith("/") ? entry : directory + "/" + entry) + "/" + name)) {
        return name;
      }
    }
    return "./" + name;
  }

  private void redirectInput(StepSpec.Builder spec) {
    // A node opens the file, and there a descriptor's name would not mean that of srun.
    String source =
        options
            .get(Options.INPUT)
            .filter(name -> WorkOptions.descriptor(name).orElse(-1) != 0)
            .orElse("all");
    if (WorkOptions.descriptor(source).isPresent()) {
      throw options.error(
          Options.INPUT, "tasks cannot open a descriptor of srun's; redirect it with < instead");
    }
    OptionalInt rank = OutputPlan.rank(source);
    if (rank.isEmpty() && !source.equalsIgnoreCase("all")) {
      spec.input(WorkOptions.inputFile(source));
    } else if (request.hasInput()) {
      spec.input(Redirect.stream());
      rank.ifPresent(spec::inputRank);
    }
  }
}
