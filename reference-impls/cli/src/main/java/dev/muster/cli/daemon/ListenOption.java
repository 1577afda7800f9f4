package dev.muster.cli.daemon;

import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Where a daemon listens. */
final class ListenOption {
  @Option(
      names = "--listen",
      paramLabel = "ADDRESS",
      description = "Listens there in place of its configured address.")
  private @Nullable String host;

  /** The daemon's configured address, unless the option has named another host. */
  InetSocketAddress orElse(InetSocketAddress configured) {
    return host == null
        ? configured
        : InetSocketAddress.createUnresolved(host, configured.getPort());
  }
}
