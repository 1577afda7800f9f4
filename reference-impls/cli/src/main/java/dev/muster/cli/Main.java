package dev.muster.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.muster.api.SchedulerException;
import dev.muster.cli.check.CheckCommand;
import dev.muster.cli.check.HostListCommand;
import dev.muster.cli.console.Invocation;
import dev.muster.cli.console.Terminal;
import dev.muster.cli.run.RunCommand;
import dev.muster.cli.sim.SimCommand;
import dev.muster.slurm.text.Spelling;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletionException;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** Chooses the subcommand, and turns every failure into a short message and an exit status. */
@Command(
    name = "muster",
    description = "Runs Slurm job scripts on an embedded cluster.",
    mixinStandardHelpOptions = true,
    scope = ScopeType.INHERIT,
    versionProvider = Main.Version.class,
    subcommands = {
      RunCommand.class,
      CheckCommand.class,
      HostListCommand.class,
      SimCommand.class,
      CommandLine.HelpCommand.class
    },
    footerHeading = "%nExamples:%n",
    footer = {
      "  muster run examples/hello.sh",
      "  muster check --config slurm.conf job.sh",
      "  muster hostlist expand 'node[01-04]'"
    })
public final class Main {
  private Main() {}

  /** Runs the command, and exits with its status. */
  public static void main(String[] arguments) {
    System.exit(execute(arguments));
  }

  static int execute(String[] arguments) {
    try {
      useTemporaryDirectory();
      Invocation.repairUserDir();
      return new CommandLine(new Main())
          .setExpandAtFiles(false)
          .setParameterExceptionHandler((e, unused) -> misused(e))
          .setExecutionExceptionHandler((e, command, parsed) -> failed(e))
          .execute(Invocation.arguments(arguments));
    } catch (RuntimeException e) {
      return failed(e);
    }
  }

  /** The JVM ignores TMPDIR, and JNA would leave a directory behind in the user's home. */
  private static void useTemporaryDirectory() {
    String chosen = System.getenv("TMPDIR");
    if (chosen != null && new File(chosen).isDirectory()) {
      System.setProperty("java.io.tmpdir", chosen);
    }
    System.getProperties().putIfAbsent("jna.tmpdir", System.getProperty("java.io.tmpdir"));
  }

  private static int misused(ParameterException e) {
    if (e.getCause() instanceof IllegalArgumentException refusal && e.getArgSpec() == null) {
      return failed(refusal); // From an sbatch option, which picocli would bury in its own words.
    }
    Terminal.error(unknownCommand(e).orElseGet(e::getMessage));
    Terminal.note("see '" + e.getCommandLine().getCommandSpec().qualifiedName() + " --help'");
    return ExitCode.USAGE;
  }

  private static Optional<String> unknownCommand(ParameterException e) {
    Set<String> commands = e.getCommandLine().getSubcommands().keySet();
    if (!(e instanceof UnmatchedArgumentException unmatched)
        || unmatched.isUnknownOption()
        || unmatched.getUnmatched().isEmpty()
        || commands.isEmpty()) {
      return Optional.empty();
    }
    String word = unmatched.getUnmatched().get(0);
    return Optional.of(
        "unknown command %s (the commands are %s)%s"
            .formatted(
                Spelling.quote(word),
                String.join(", ", commands),
                Spelling.suggestion(word, commands)));
  }

  private static int failed(Throwable failure) {
    if (failure instanceof CompletionException && failure.getCause() != null) {
      return failed(failure.getCause());
    }
    Terminal.error(Objects.requireNonNullElse(failure.getMessage(), failure.toString()));
    return isBadInput(failure) ? ExitCode.USAGE : ExitCode.SOFTWARE;
  }

  private static boolean isBadInput(Throwable failure) {
    if (failure instanceof SchedulerException refusal) {
      return refusal.code() == SchedulerException.Code.INVALID
          || refusal.code() == SchedulerException.Code.UNSATISFIABLE;
    }
    return failure instanceof IllegalArgumentException;
  }

  static final class Version implements IVersionProvider {
    @Override
    public String[] getVersion() throws IOException {
      try (InputStream in = requireNonNull(Main.class.getResourceAsStream("version.txt"))) {
        return new String[] {"muster " + new String(in.readAllBytes(), UTF_8).strip()};
      }
    }
  }
}
