package dev.muster.cli.up;

import dev.muster.cli.console.Invocation;
import dev.muster.cli.site.ClusterDirectory;
import dev.muster.cli.site.OwnFiles;
import dev.muster.slurm.SlurmConf;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "up",
    description = {
      "Starts a controller and an agent for each node, on this machine's loopback.",
      "Keys, state, logs and pid files are kept under DIR. Run again, it starts only the daemons that are dead, and their jobs go on."
    },
    footerHeading = "%nExamples:%n",
    footer = {
      "  muster up /tmp/demo",
      "  muster up /tmp/demo --config slurm.conf",
      "  export MUSTER_DIR=/tmp/demo; muster nodes"
    })
public final class UpCommand implements Callable<Integer> {
  /** With less, the daemons may start and their stores fail at the first job. */
  private static final long LEAST_ROOM_MB = 4;

  @Parameters(
      paramLabel = "DIR",
      description = "The cluster's directory, which is made if it is missing.")
  private String name = "";

  @Option(
      names = "--config",
      paramLabel = "FILE",
      description =
          "A slurm.conf to copy to DIR/muster.conf. Without either, there are four nodes.")
  private @Nullable String configFile;

  @Override
  public Integer call() throws IOException, InterruptedException {
    ClusterDirectory directory = ClusterDirectory.named(name);
    if (!directory.isLocal() && Files.exists(directory.keys())) {
      throw new IllegalArgumentException(
          name + " has the keys of a cluster that 'muster up' did not make");
    }
    Optional<SlurmConf> given =
        Optional.ofNullable(configFile).map(file -> SlurmConf.read(Invocation.file(file)));
    given.ifPresent(LocalDaemons::check);
    OwnFiles.passage(directory.root());
    if (Files.getFileStore(directory.root()).getUsableSpace() < (LEAST_ROOM_MB << 20)) {
      throw new IOException(
          "the file system of " + name + " has less than " + LEAST_ROOM_MB + " MiB free");
    }
    try (LocalDaemons daemons = new LocalDaemons(directory)) {
      boolean fileIsNew =
          configFile != null
              && ConfCopy.copy(Invocation.file(configFile), given.orElseThrow(), directory);
      if (Files.notExists(directory.confFile())) {
        Files.writeString(
            directory.confFile(),
            "NodeName=node[1-4] CPUs=" + Runtime.getRuntime().availableProcessors() + "\n");
      }
      SlurmConf conf = directory.readConf();
      LocalDaemons.check(conf);
      if (fileIsNew || !directory.isLocal()) {
        ReconfigureCommand.warn(conf, /* sharedMachine= */ true);
      }
      daemons.up(conf, fileIsNew);
    }
    return ExitCode.OK;
  }
}
