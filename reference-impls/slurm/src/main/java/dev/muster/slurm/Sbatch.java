package dev.muster.slurm;

import dev.muster.api.JobSpec;
import dev.muster.api.OsText;
import dev.muster.api.Program;
import dev.muster.slurm.option.Command;
import dev.muster.slurm.option.InputVariables;
import dev.muster.slurm.option.OptionParser;
import dev.muster.slurm.option.OptionValues;
import dev.muster.slurm.option.Options;
import dev.muster.slurm.option.ScriptHeader;
import dev.muster.slurm.option.Word;
import dev.muster.slurm.task.Attributes;
import dev.muster.slurm.text.OsPaths;
import dev.muster.slurm.text.Spelling;
import dev.muster.slurm.text.TextFiles;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * An {@code sbatch} command line: options, then a script and its arguments. Immutable.
 *
 * <pre>{@code
 * BatchJob job = Sbatch.parse(List.of("-N2", "train.sh")).read(directory, System.getenv());
 * scheduler.submit(job.spec());
 * }</pre>
 *
 * <p>Bad input throws {@link IllegalArgumentException}, whose message names the file and line.
 * Arguments and variables are {@link OsText}.
 */
public final class Sbatch {
  private final OptionValues options;
  private final List<String> operands;
  private final List<String> hostArguments;

  private Sbatch(OptionValues options, List<String> operands, List<String> hostArguments) {
    this.options = options;
    this.operands = operands;
    this.hostArguments = hostArguments;
  }

  /** Reads a command line, without the command's own name. */
  public static Sbatch parse(List<String> arguments) {
    return parse(arguments, Set.of(), Set.of());
  }

  /**
   * Reads a command line in which the host has options of its own, such as {@code --json}. They
   * cannot be abbreviated, and hide those of {@code sbatch} that are spelt the same.
   */
  public static Sbatch parse(
      List<String> arguments, Set<String> hostFlags, Set<String> hostOptionsWithValue) {
    return parse(Command.SBATCH, arguments, hostFlags, hostOptionsWithValue);
  }

  /**
   * As {@link #parse(List, Set, Set)}, with the options of {@code salloc}, for {@link
   * #readAllocation}.
   */
  public static Sbatch parseAllocation(
      List<String> arguments, Set<String> hostFlags, Set<String> hostOptionsWithValue) {
    return parse(Command.SALLOC, arguments, hostFlags, hostOptionsWithValue);
  }

  private static Sbatch parse(
      Command command,
      List<String> arguments,
      Set<String> hostFlags,
      Set<String> hostOptionsWithValue) {
    List<String> taken = new ArrayList<>();
    OptionParser parser = new OptionParser(command, Word.of(arguments));
    OptionValues options =
        parser.parse(
            rest -> {
              String word = rest.element().text();
              if (!hostFlags.contains(word)
                  && !hostOptionsWithValue.contains(word.split("=", 2)[0])) {
                return false;
              }
              taken.add(rest.remove().text());
              if (hostOptionsWithValue.contains(word) && !rest.isEmpty()) {
                taken.add(rest.remove().text());
              }
              return true;
            });
    return new Sbatch(
        options, parser.operands().stream().map(Word::text).toList(), List.copyOf(taken));
  }

  /** The host's own options and their values, as written. */
  public List<String> hostArguments() {
    return hostArguments;
  }

  /** Whether there is a script, or a {@code --wrap} in its place. */
  public boolean hasScript() {
    return !operands.isEmpty() || options.has(Options.WRAP);
  }

  /**
   * Reads the script, of up to 4 MiB, and its header. The command line beats the {@code SBATCH_*}
   * variables, and they beat the header.
   *
   * @param directory the submitter's working directory
   * @param environment the submitter's variables, from which {@code --export} chooses
   */
  public BatchJob read(Path directory, Map<String, String> environment) {
    if (!hasScript()) {
      throw new IllegalArgumentException("give a script, or a command with --wrap");
    }
    Optional<String> wrapped = options.get(Options.WRAP);
    if (wrapped.isEmpty()) {
      return readScript(operands.get(0), directory, environment);
    }
    if (!operands.isEmpty()) {
      throw new IllegalArgumentException(
          "--wrap takes the place of a script, but "
              + Spelling.quote(operands.get(0))
              + " follows");
    }
    OptionValues all = InputVariables.of(Command.SBATCH).under(options, environment);
    JobSpec.Builder spec = JobSpec.script("#!/bin/sh\n" + wrapped.get() + "\n").name("wrap");
    return new BatchJob(spec, "--wrap", all, OsPaths.text(directory), environment);
  }

  /** What follows the options: a script or a command, and its arguments. */
  public List<String> operands() {
    return operands;
  }

  /**
   * Reads the options and the {@code SALLOC_*} variables as {@code salloc} would: for an
   * allocation, named after the command.
   */
  public BatchJob readAllocation(Path directory, Map<String, String> environment) {
    OptionValues all =
        InputVariables.of(Command.SALLOC).under(options.of(Command.SALLOC), environment);
    String command = operands.isEmpty() ? "" : operands.get(0).replaceFirst(".*/", "");
    JobSpec.Builder spec = JobSpec.allocation().name(command.isEmpty() ? "interactive" : command);
    return new BatchJob(spec, "the allocation", all, OsPaths.text(directory), environment);
  }

  private BatchJob readScript(String file, Path directory, Map<String, String> environment) {
    if (file.equals(":")) {
      throw new IllegalArgumentException("heterogeneous jobs are not supported");
    }
    String text = TextFiles.read(OsPaths.resolve(directory, file), file, Program.MAX_BYTES >> 20);
    String script = text.stripLeading();
    if (!script.startsWith("#!")) {
      throw new IllegalArgumentException(
          file + ":1: a job script is UTF-8 text that starts with a line such as #!/bin/bash");
    }
    JobSpec.Builder spec =
        JobSpec.of(Program.script(OsText.encode(script), operands.subList(1, operands.size())))
            .name(file.substring(file.lastIndexOf('/') + 1))
            .attribute(Attributes.SCRIPT, OsPaths.text(OsPaths.resolve(directory, file)));
    OptionValues all =
        ScriptHeader.read(
            text, file, InputVariables.of(Command.SBATCH).under(options, environment));
    return new BatchJob(spec, file, all, OsPaths.text(directory), environment);
  }
}
