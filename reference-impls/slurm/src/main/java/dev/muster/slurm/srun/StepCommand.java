package dev.muster.slurm.srun;

import dev.muster.api.Channel;
import dev.muster.api.JobId;
import dev.muster.api.Program;
import dev.muster.api.Redirect;
import dev.muster.api.ResourceLimit;
import dev.muster.api.StepSpec;
import dev.muster.api.spi.JobContext;
import dev.muster.slurm.option.Command;
import dev.muster.slurm.option.OptionParser;
import dev.muster.slurm.option.OptionValues;
import dev.muster.slurm.option.Options;
import dev.muster.slurm.option.Word;
import dev.muster.slurm.option.WorkOptions;
import dev.muster.slurm.task.Variables;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.regex.Pattern;

/** An {@code srun} command line, understood. Bad input throws IllegalArgumentException. */
final class StepCommand {
  private static final String USAGE =
      """
      Usage: srun [OPTIONS] COMMAND [ARGUMENTS]
      Runs COMMAND as a step of this job.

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
        -Q, --quiet              -m, --distribution=block|cyclic|plane=N
      """;

  /** The manual that it follows, in the form from which Open MPI and others read the version. */
  private static final String VERSION = "slurm 26.05.0-muster\n";

  /** A lone colon is an ordinary argument unless the size of another step follows it. */
  private static final Pattern NEXT_COMPONENT =
      Pattern.compile("\0:\0(?:-[nN]\0?\\d|--ntasks|--nodes)");

  private final Request request;
  private final OptionValues options;
  private final List<String> command;

  StepCommand(Request request, JobContext job) {
    this.request = request;
    OptionParser parser = new OptionParser(Command.SRUN, Word.of(request.arguments()));
    options = InheritedOptions.under(parser.parse(), request.environment(), job);
    command = parser.operands().stream().map(Word::text).toList();
  }

  /** Whether the request asks for no notices, which only its command line can. */
  static boolean isQuiet(Request request) {
    return new OptionParser(Command.SRUN, Word.of(request.arguments())).parse().has(Options.QUIET);
  }

  OptionValues options() {
    return options;
  }

  /** What to print in place of running anything. */
  Optional<String> information() {
    return options
        .get(Options.HELP)
        .map(given -> USAGE)
        .or(() -> options.get(Options.VERSION).map(given -> VERSION));
  }

  /** The caller's view of the files. */
  interface Caller {
    boolean isProgram(String path) throws IOException, InterruptedException;
  }

  StepSpec spec(JobId job, OutputPlan outputs, Set<ResourceLimit> propagated, Caller caller)
      throws IOException, InterruptedException {
    if (command.isEmpty()) {
      throw new IllegalArgumentException("give a command to run");
    }
    if (NEXT_COMPONENT.matcher("\0" + String.join("\0", command)).find()) {
      throw new IllegalArgumentException("heterogeneous steps are not supported");
    }
    if (!options.get(Options.JOB_ID).orElse(job).equals(job)) {
      throw new IllegalArgumentException("--jobid: this srun starts steps in job " + job + " only");
    }
    StepSpec.Builder spec =
        StepSpec.of(Program.command(executable(caller), command.subList(1, command.size())));
    if (options.get(Options.MEMORY).equals(Optional.of(0L))) {
      options.remove(Options.MEMORY); // Asks to use the job's memory without taking any.
    }
    WorkOptions.apply(options, spec, callersDirectory(), request.environment());
    request.propagation().applyTo(spec, options, propagated, request.environment());
    options.apply(Options.KILL_ON_BAD_EXIT, spec::killOnBadExit);
    options.apply(Options.RELATIVE, spec::skipNodes);
    options.apply(Options.IMMEDIATE, spec::maxWait);
    redirectInput(spec);
    return spec.exact(options.has(Options.EXACT) || options.has(Options.EXCLUSIVE))
        .overlap(options.has(Options.OVERLAP) || options.has(Options.EXTERNAL_LAUNCHER))
        .output(outputs.route(Channel.STDOUT).onNode())
        .error(outputs.route(Channel.STDERR).onNode())
        .build();
  }

  /** Whether the step has another umask than its caller. */
  boolean changesUmask(StepSpec spec) {
    return !spec.umask().equals(request.propagation().umask());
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
    if (name.contains("/") || !caller.isProgram(directory + "/" + name)) {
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
