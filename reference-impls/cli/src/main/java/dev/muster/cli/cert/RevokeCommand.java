package dev.muster.cli.cert;

import dev.muster.api.HostList;
import dev.muster.api.Revocation;
import dev.muster.cli.client.Connection;
import dev.muster.cli.client.ConnectionOptions;
import dev.muster.cli.console.Invocation;
import dev.muster.cli.console.Terminal;
import dev.muster.cli.site.ClusterDirectory;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "revoke",
    description = {
      "Has the controller and the agents refuse keys from now on, and end their connections.",
      "Keys that are issued later work. It needs the controller and an administrator's key."
    })
final class RevokeCommand implements Callable<Integer> {
  @Mixin private ConnectionOptions options = new ConnectionOptions();

  @Parameters(paramLabel = "FILE", description = "This key, and its holder's earlier ones.")
  private List<String> files = new ArrayList<>();

  @Option(
      names = "--user",
      paramLabel = "NAME",
      description = "All the keys that this person has so far, also as an administrator.")
  private List<String> people = new ArrayList<>();

  @Option(
      names = "--node",
      paramLabel = "NODES",
      description = "All the keys that these nodes have so far.")
  private String nodes = "";

  @Override
  public Integer call() throws IOException, InterruptedException {
    Instant now = Instant.now();
    List<Revocation> revocations = new ArrayList<>();
    for (String file : files) {
      revocations.add(ClusterDirectory.load(Invocation.file(file)).revocation());
    }
    people.forEach(name -> revocations.add(Revocation.ofPerson(name, now)));
    HostList.parse(nodes).forEach(name -> revocations.add(Revocation.ofNode(name, now)));
    if (revocations.isEmpty()) {
      throw new IllegalArgumentException("name a key's file, a --user or a --node");
    }
    try (Connection controller = options.connect()) {
      Revocation own = controller.credentials().revocation();
      if (revocations.stream().anyMatch(revocation -> covers(revocation, own))) {
        throw new IllegalArgumentException(
            "that would revoke the key that this command uses; issue a new one, and with it revoke the old one's file");
      }
      controller.change(scheduler -> scheduler.revoke(revocations));
    }
    // A key that the next command issues must bear a later second.
    Instant next = now.truncatedTo(ChronoUnit.SECONDS).plusSeconds(1);
    Thread.sleep(Math.max(0, Duration.between(Instant.now(), next).toMillis() + 1));
    revocations.forEach(revocation -> Terminal.result("Revoked " + revocation));
    return ExitCode.OK;
  }

  private static boolean covers(Revocation revocation, Revocation person) {
    return !revocation.isOfNode()
        && revocation.name().equals(person.name())
        && !revocation.issuedUntil().isBefore(person.issuedUntil());
  }
}
