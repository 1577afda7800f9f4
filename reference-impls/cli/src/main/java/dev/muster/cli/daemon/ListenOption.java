package dev.muster.cli.daemon;

import dev.muster.slurm.text.Units;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Where a daemon listens. */
final class ListenOption {
  @Option(
      names = "--listen",
      paramLabel = "HOST",
      description = "Listens on this host name or address, at the configured port.")
  private @Nullable String host;

  /** The daemon's configured address, unless the option has named another host. */
  InetSocketAddress orElse(InetSocketAddress configured) {
    try {
      return host == null
          ? configured
          : InetSocketAddress.createUnresolved(Units.host(host), configured.getPort());
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException("--listen: " + e.getMessage(), e);
    }
  }
}
