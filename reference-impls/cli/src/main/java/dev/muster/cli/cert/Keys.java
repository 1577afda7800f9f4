package dev.muster.cli.cert;

import dev.muster.cli.site.ClusterDirectory;
import dev.muster.netty.CertificateAuthority;
import dev.muster.netty.Credentials;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;

/** Fills a cluster's directory with keys. */
public final class Keys {
  private static final Duration SHORTEST = Duration.ofDays(2 * 365);

  /** Keys that are issued together expire one by one over this time. */
  private static final Duration SPREAD = Duration.ofDays(180);

  private Keys() {}

  /** Makes whichever is missing of the authority, and the keys of controller, invoker and nodes. */
  public static void makeMissing(
      ClusterDirectory directory, List<String> nodes, Consumer<Path> made) throws IOException {
    Map<Path, Function<CertificateAuthority, Credentials>> wanted = new LinkedHashMap<>();
    // The administrator's key expires first, since every command warns of that.
    wanted.put(
        directory.administratorKey(),
        authority -> authority.issueAdministrator(System.getProperty("user.name")));
    nodes.forEach(
        node -> wanted.put(directory.nodeKey(node), authority -> authority.issueNode(node)));
    wanted.put(directory.controllerKey(), CertificateAuthority::issueController);
    boolean isNew =
        Files.notExists(directory.controllerKey()) && Files.notExists(authorityFile(directory));
    wanted.keySet().removeIf(Files::exists);
    if (wanted.isEmpty()) {
      return;
    }
    CertificateAuthority authority =
        isNew ? CertificateAuthority.create(directory.authority()) : authority(directory);
    int issued = 0;
    for (var key : wanted.entrySet()) {
      Duration validity = validity(issued++, wanted.size());
      key.getValue().apply(authority.withValidity(validity)).save(key.getKey());
      made.accept(key.getKey());
    }
  }

  /** How long one of {@code count} keys lasts that are issued together. */
  static Duration validity(int index, int count) {
    return SHORTEST.plus(SPREAD.multipliedBy(index).dividedBy(Math.max(1, count - 1)));
  }

  static CertificateAuthority authority(ClusterDirectory directory) throws IOException {
    if (Files.notExists(authorityFile(directory))) {
      throw new IllegalArgumentException(
          "there is no "
              + authorityFile(directory)
              + ": keys are issued where 'muster cert init' was run");
    }
    return CertificateAuthority.open(directory.authority());
  }

  private static Path authorityFile(ClusterDirectory directory) {
    return directory.authority().resolve("authority.pem");
  }
}
