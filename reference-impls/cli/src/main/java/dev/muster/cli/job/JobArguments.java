package dev.muster.cli.job;

import dev.muster.cli.console.Invocation;
import dev.muster.cli.console.Terminal;
import dev.muster.slurm.BatchJob;
import dev.muster.slurm.Sbatch;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.Stack;
import picocli.CommandLine.IParameterPreprocessor;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/** What the subcommands that take a job have in common: {@code sbatch} options. */
public abstract class JobArguments {
  public static final String SBATCH_HELP =
      """
      %nCommon sbatch options, which beat the script's #SBATCH lines:
        -N, --nodes=MIN[-MAX]    -n, --ntasks=N        --ntasks-per-node=N
        -c, --cpus-per-task=N    --mem=SIZE            --mem-per-cpu=SIZE
        -t, --time=TIME          -C, --constraint=X    --exclusive
        -p, --partition=LIST     -A, --account=NAME    --reservation=NAME
        -G, --gpus=[TYPE:]N      --gres=LIST           -L, --licenses=LIST
        -a, --array=0-9%%2        -b, --begin=TIME      --signal=[B:]SIG[@SECONDS]
        -d, --dependency=afterok:JOB                   --nice[=N]
        -J, --job-name=NAME      -D, --chdir=DIR       --export=ALL|NONE|LIST
        -o, --output=FILE        -e, --error=FILE      -i, --input=FILE
        --wrap=COMMAND           in place of a script
      %nExamples:%n""";

  private Sbatch sbatch = Sbatch.parse(List.of());

  protected final Sbatch sbatch() {
    return sbatch;
  }

  public final boolean hasScript() {
    return sbatch.hasScript();
  }

  /** Reads the script, and prints its warnings. */
  public final BatchJob readJob() {
    BatchJob job = sbatch.read(Invocation.directory(), Invocation.environment());
    job.warnings().forEach(Terminal::warning);
    return job;
  }

  /** Takes what is {@code sbatch}'s out of the arguments, and leaves picocli the rest. */
  public static final class Splitter implements IParameterPreprocessor {
    @Override
    @SuppressWarnings("JdkObsolete") // The Stack is picocli's.
    public boolean preprocess(
        Stack<String> stack, CommandSpec command, ArgSpec unused, Map<String, Object> info) {
      Set<String> flags = new HashSet<>();
      Set<String> withValue = new HashSet<>();
      for (OptionSpec option : command.options()) {
        Collections.addAll(option.arity().max() == 0 ? flags : withValue, option.names());
      }
      List<String> arguments = new ArrayList<>(stack);
      Collections.reverse(arguments);
      Sbatch sbatch = Sbatch.parse(arguments, flags, withValue);
      ((JobArguments) command.userObject()).sbatch = sbatch;
      stack.clear();
      stack.addAll(sbatch.hostArguments());
      Collections.reverse(stack);
      return false;
    }
  }
}
