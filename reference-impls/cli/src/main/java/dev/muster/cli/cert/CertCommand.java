package dev.muster.cli.cert;

import dev.muster.api.HostList;
import dev.muster.api.NodeSpec;
import dev.muster.cli.console.Columns;
import dev.muster.cli.console.Invocation;
import dev.muster.cli.console.Terminal;
import dev.muster.cli.site.ClusterDirectory;
import dev.muster.cli.site.DirectoryOption;
import dev.muster.netty.CertificateAuthority;
import dev.muster.netty.Credentials;
import dev.muster.slurm.text.Units;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "cert",
    description = {
      "Makes the keys by which daemons and people prove who they are.",
      "It prints the path of each file that it writes. Only the file's owner may be able to read it."
    },
    footerHeading = "%nExamples:%n",
    footer = {
      "  muster cert init --dir /etc/muster",
      "  muster cert node 'node[9-12]'",
      "  muster cert user ann --valid 90d --out ann.pem",
      "  muster cert show ann.pem",
      "  muster cert revoke --user ann"
    },
    subcommands = RevokeCommand.class)
public final class CertCommand {
  /** What the commands that issue credentials have in common. */
  static final class Issue {
    @Mixin private DirectoryOption directory = new DirectoryOption();

    @Option(
        names = "--valid",
        paramLabel = "TIME",
        description =
            "How long they last, such as 30d; by default two years, and for several nodes up to 180 days more.")
    private @Nullable String validity;

    @Option(
        names = "--out",
        paramLabel = "FILE",
        description = "Writes them there in place of under DIR/keys.")
    private @Nullable String out;

    @Option(
        names = "--replace",
        description =
            "Overwrites a file that exists. Its copies stay valid until they expire or are revoked.")
    private boolean replace;

    void write(
        Function<ClusterDirectory, Path> place, Function<CertificateAuthority, Credentials> kind)
        throws IOException {
      write(place, kind, Keys.validity(0, 1));
    }

    void write(
        Function<ClusterDirectory, Path> place,
        Function<CertificateAuthority, Credentials> kind,
        Duration usual)
        throws IOException {
      Path file = out != null ? Invocation.file(out) : place.apply(directory.get());
      CertificateAuthority authority = Keys.authority(directory.get());
      Credentials credentials =
          kind.apply(authority.withValidity(validity == null ? usual : Units.seconds(validity)));
      if (Files.notExists(file)) {
        credentials.save(file);
      } else if (replace) {
        Path draft =
            file.resolveSibling("." + file.getFileName() + "." + ProcessHandle.current().pid());
        credentials.save(draft);
        Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
      } else {
        throw new IllegalArgumentException(file + " exists; --replace overwrites it");
      }
      Terminal.result(file.toString());
    }
  }

  @Command(
      name = "init",
      description =
          "Makes the authority, and keys for the controller, for you as administrator and for each node in muster.conf. What exists is kept.")
  void init(@Mixin DirectoryOption option) throws IOException {
    ClusterDirectory directory = option.get();
    List<String> nodes = directory.readConf().nodes().stream().map(NodeSpec::name).toList();
    Keys.makeMissing(directory, nodes, file -> Terminal.result(file.toString()));
  }

  @Command(name = "controller", description = "Issues a controller's credentials.")
  void controller(@Mixin Issue issue) throws IOException {
    issue.write(ClusterDirectory::controllerKey, CertificateAuthority::issueController);
  }

  @Command(
      name = "node",
      description = "Issues nodes' credentials, which are as powerful as root on the cluster.")
  void node(
      @Mixin Issue issue,
      @Parameters(paramLabel = "NODES", description = "A host list.") String hostList)
      throws IOException {
    HostList nodes = HostList.parse(hostList);
    if (nodes.isEmpty() || (issue.out != null && nodes.size() > 1)) {
      throw new IllegalArgumentException(
          nodes.isEmpty() ? "the host list is empty" : "--out takes the key of one node");
    }
    int issued = 0;
    for (String node : nodes) {
      issue.write(
          directory -> directory.nodeKey(node),
          authority -> authority.issueNode(node),
          Keys.validity(issued++, nodes.size()));
    }
  }

  @Command(name = "user", description = "Issues credentials that act only on this user's jobs.")
  void user(
      @Mixin Issue issue,
      @Parameters(paramLabel = "NAME", description = "The account on the nodes.") String name)
      throws IOException {
    if (name.equals("root")) {
      throw new IllegalArgumentException(
          "a key that runs jobs as root can do anything; 'muster cert admin root' issues that");
    }
    issue.write(directory -> directory.userKey(name), authority -> authority.issueUser(name));
  }

  @Command(name = "admin", description = "Issues credentials that may do anything.")
  void admin(
      @Mixin Issue issue,
      @Parameters(paramLabel = "NAME", description = "The account that their jobs run under.")
          String name)
      throws IOException {
    issue.write(
        directory -> directory.userKey(name), authority -> authority.issueAdministrator(name));
  }

  @Command(
      name = "show",
      description =
          "Prints whose credentials the files hold, and when they expire, the soonest first.")
  void show(@Parameters(paramLabel = "FILE", arity = "1..*") List<String> files)
      throws IOException {
    List<Credentials> keys = new ArrayList<>();
    for (String file : files) {
      keys.add(ClusterDirectory.load(Invocation.file(file)));
    }
    keys.sort(Comparator.comparing(Credentials::expiry));
    Columns table = new Columns("ROLE", "NAME", "EXPIRES");
    keys.forEach(key -> table.add(key.role(), key.name(), key.expiry()));
    Terminal.result(table.text());
  }
}
