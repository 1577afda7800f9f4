package dev.muster.cli.daemon;

import static java.util.Objects.requireNonNull;

import dev.muster.api.spi.Address;
import dev.muster.cli.plugin.PluginKey;
import dev.muster.cli.site.DirectoryOption;
import dev.muster.slurm.text.Spelling;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "controller",
    description = {
      "Runs the controller in the foreground.",
      "With a StateStoreURL it waits as a standby while another leads, and goes back to waiting if it is deposed. SIGTERM stops it, and jobs run on."
    },
    footerHeading = "%nExamples:%n",
    footer = {
      "  muster controller --dir /etc/muster",
      "  muster controller --dir /etc/muster --name head2 --listen 0.0.0.0"
    })
public final class ControllerCommand implements Callable<Integer> {
  @Mixin private DirectoryOption directory = new DirectoryOption();

  @Option(
      names = "--name",
      paramLabel = "HOST",
      description = "Which SlurmctldHost this is; by default the one with this machine's name.")
  private @Nullable String name;

  @Mixin private ListenOption listen = new ListenOption();

  @Override
  public Integer call() throws IOException, InterruptedException {
    Logger log = DaemonLog.start("controller");
    ConfFile conf = new ConfFile(directory.get(), Address.CONTROLLER, PluginKey.OF_CONTROLLER, log);
    conf.get().warnings().forEach(log::warn);
    Map<String, InetSocketAddress> hosts = conf.addresses().controllers();
    String self = whichOf(hosts.keySet());
    if (conf.get().daemons().storeUrl().isEmpty()
        && !PluginKey.STORE.isChosen(conf.get())
        && !self.equals(hosts.keySet().iterator().next())) {
      throw new IllegalArgumentException(
          self
              + " is not the first SlurmctldHost, and a standby needs a StateStoreURL: SQLite cannot be shared");
    }
    new ControllerDaemon(directory.get(), conf, listen.orElse(requireNonNull(hosts.get(self))), log)
        .run();
    return ExitCode.OK;
  }

  private String whichOf(Set<String> hosts) throws IOException {
    if (name == null && hosts.size() == 1) {
      return hosts.iterator().next();
    }
    String wanted = name != null ? name : ThisHost.name();
    return hosts.stream()
        .filter(host -> host.equals(wanted) || ThisHost.shortName(host).equals(wanted))
        .findFirst()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    Spelling.quote(wanted)
                        + " is no SlurmctldHost; give --name with one of "
                        + String.join(", ", hosts)));
  }
}
