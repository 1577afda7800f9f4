package dev.muster.cli.daemon;

import dev.muster.cli.site.Addresses;
import dev.muster.cli.site.ClusterDirectory;
import dev.muster.slurm.SlurmConf;
import java.io.IOException;
import org.slf4j.Logger;

/** The configuration as a daemon last read it without fault. */
final class ConfFile {
  private final ClusterDirectory directory;
  private final Logger log;
  private volatile SlurmConf conf;
  private volatile Addresses addresses;

  ConfFile(ClusterDirectory directory, Logger log) throws IOException {
    this.directory = directory;
    this.log = log;
    SlurmConf first = directory.readConf();
    conf = first;
    addresses = Addresses.of(directory, () -> first);
  }

  SlurmConf get() {
    return conf;
  }

  Addresses addresses() {
    return addresses;
  }

  synchronized SlurmConf reread() {
    try {
      SlurmConf next = directory.readConf();
      addresses = Addresses.of(directory, () -> next);
      conf = next;
    } catch (IOException | IllegalArgumentException e) {
      log.warn("Keeping the configuration that was read before: {}", e.getMessage());
    }
    return conf;
  }
}
