package dev.muster.cli.site;

import dev.muster.cli.console.Invocation;
import picocli.CommandLine.Option;

/** How a command finds its cluster. */
public final class DirectoryOption {
  @Option(
      names = "--dir",
      paramLabel = "DIR",
      description = "The cluster's directory, in place of MUSTER_DIR.")
  private String directory = Invocation.environment().getOrDefault("MUSTER_DIR", "");

  public ClusterDirectory get() {
    if (directory.isEmpty()) {
      throw new IllegalArgumentException("name the cluster's directory with MUSTER_DIR or --dir");
    }
    return ClusterDirectory.named(directory);
  }
}
