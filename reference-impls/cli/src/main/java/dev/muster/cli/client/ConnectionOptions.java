package dev.muster.cli.client;

import dev.muster.cli.console.Invocation;
import dev.muster.cli.site.ClusterDirectory;
import dev.muster.cli.site.DirectoryOption;
import dev.muster.slurm.text.Units;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** How a command reaches its controller, and as whom. */
public final class ConnectionOptions {
  private final Map<String, String> environment = Invocation.environment();

  @Mixin private DirectoryOption directory = new DirectoryOption();

  @Option(
      names = "--credentials",
      paramLabel = "FILE",
      description =
          "Your key, in place of MUSTER_CREDENTIALS. By default DIR/keys/admin.pem if you can read it, or else ~/.muster/key.pem.")
  private String credentials = environment.getOrDefault("MUSTER_CREDENTIALS", "");

  @Option(
      names = "--patience",
      paramLabel = "TIME",
      description =
          "How long to try a controller that is away, in place of MUSTER_PATIENCE; 2 s by default.")
  private String patience = environment.getOrDefault("MUSTER_PATIENCE", "");

  public ClusterDirectory directory() {
    return directory.get();
  }

  public Connection connect() throws IOException, InterruptedException {
    return connect(Duration.ZERO);
  }

  Connection connect(Duration silence) throws IOException, InterruptedException {
    return Connection.open(
        directory(), key(), Units.seconds(patience.isEmpty() ? "2" : patience), silence);
  }

  private Path key() {
    if (!credentials.isEmpty()) {
      return Invocation.file(credentials);
    }
    Path administrator = directory().administratorKey();
    return Files.isReadable(administrator)
        ? administrator
        : Invocation.file(
            environment.getOrDefault("HOME", System.getProperty("user.home")) + "/.muster/key.pem");
  }
}
