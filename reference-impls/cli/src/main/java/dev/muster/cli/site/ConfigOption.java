package dev.muster.cli.site;

import dev.muster.cli.console.Invocation;
import dev.muster.cli.console.Terminal;
import dev.muster.cli.plugin.NamedPlugins;
import dev.muster.cli.plugin.PluginPath;
import dev.muster.slurm.SlurmConf;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The configuration of a command that needs no daemon. */
public final class ConfigOption {
  @Option(
      names = "--config",
      paramLabel = "FILE",
      description = "A slurm.conf with the cluster's nodes and settings.")
  private @Nullable String configFile;

  /** Reads the configuration, if one was named, and prints its warnings. */
  public Optional<SlurmConf> read() {
    PluginPath.check();
    if (configFile == null) {
      return Optional.empty();
    }
    SlurmConf conf = SlurmConf.read(Invocation.file(configFile));
    NamedPlugins.check(conf);
    conf.warnings().forEach(Terminal::warning);
    conf.checkPrograms().forEach(Terminal::warning);
    return Optional.of(conf);
  }
}
