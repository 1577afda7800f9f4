package dev.muster.cli.up;

import dev.muster.cli.client.Connection;
import dev.muster.cli.client.ConnectionOptions;
import dev.muster.cli.client.Reconfiguration;
import dev.muster.cli.console.Terminal;
import dev.muster.cli.plugin.NamedPlugins;
import dev.muster.cli.site.ClusterDirectory;
import dev.muster.cli.site.SitePlugins;
import dev.muster.slurm.SlurmConf;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;

@Command(
    name = "reconfigure",
    description = {
      "Puts DIR/muster.conf in force: its settings, and its nodes, which are added, changed and removed. Jobs run on.",
      "A file with a fault is refused whole. It prints the version that 'muster nodes --json' then shows."
    },
    footerHeading = "%nExamples:%n",
    footer = "  echo 'NodeName=node5 CPUs=8' >>$MUSTER_DIR/muster.conf; muster reconfigure")
public final class ReconfigureCommand implements Callable<Integer> {
  private static final List<String> OF_REAL_HOSTS =
      List.of("SlurmctldHost", "StateSaveLocation", "SlurmdSpoolDir");

  @Mixin private ConnectionOptions options = new ConnectionOptions();

  @Override
  public Integer call() throws IOException, InterruptedException {
    ClusterDirectory directory = options.directory();
    SlurmConf conf = directory.readConf();
    if (directory.isLocal()) {
      LocalDaemons.check(conf);
    } else {
      NamedPlugins.check(conf);
    }
    warn(conf, directory.isLocal());
    try (Connection controller = options.connect()) {
      if (directory.isLocal()) {
        try (LocalDaemons daemons = new LocalDaemons(directory)) {
          Terminal.result(Long.toString(daemons.reconfigure(controller, conf)));
        }
      } else {
        Terminal.result(Long.toString(new Reconfiguration(controller, conf).apply()));
      }
    }
    return ExitCode.OK;
  }

  static void warn(SlurmConf conf, boolean sharedMachine) {
    conf.warnings().forEach(Terminal::warning);
    if (sharedMachine) {
      conf.checkPrograms().forEach(Terminal::warning);
      SitePlugins.warnOfSystemReboot(conf);
      List<String> overruled =
          OF_REAL_HOSTS.stream().filter(key -> !"".equals(conf.settings().get(key))).toList();
      if (!overruled.isEmpty()) {
        Terminal.warning(
            "'muster up' uses loopback and its own directory in place of "
                + String.join(", ", overruled));
      }
    }
  }
}
