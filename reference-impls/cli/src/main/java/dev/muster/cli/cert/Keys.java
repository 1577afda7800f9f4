package dev.muster.cli.cert;

import dev.muster.cli.site.ClusterDirectory;
import dev.muster.netty.CertificateAuthority;
import dev.muster.netty.Credentials;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;

/** Fills a cluster's directory with keys. */
public final class Keys {
  private Keys() {}

  /** Makes whichever is missing of the authority, and the keys of controller, invoker and nodes. */
  public static void makeMissing(
      ClusterDirectory directory, List<String> nodes, Consumer<Path> made) throws IOException {
    Map<Path, Function<CertificateAuthority, Credentials>> wanted = new LinkedHashMap<>();
    wanted.put(directory.controllerKey(), CertificateAuthority::issueController);
    wanted.put(
        directory.administratorKey(),
        authority -> authority.issueAdministrator(System.getProperty("user.name")));
    nodes.forEach(
        node -> wanted.put(directory.nodeKey(node), authority -> authority.issueNode(node)));
    boolean isNew =
        Files.notExists(directory.controllerKey()) && Files.notExists(authorityFile(directory));
    wanted.keySet().removeIf(Files::exists);
    if (wanted.isEmpty()) {
      return;
    }
    CertificateAuthority authority =
        isNew ? CertificateAuthority.create(directory.authority()) : authority(directory);
    for (var key : wanted.entrySet()) {
      key.getValue().apply(authority).save(key.getKey());
      made.accept(key.getKey());
    }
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
