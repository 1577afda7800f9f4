package dev.muster.cli.fleet;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.NodeQuery;
import dev.muster.api.NodeState;
import dev.muster.api.Scheduler;
import dev.muster.core.Client;
import dev.muster.local.Spool;
import dev.muster.local.SystemClock;
import dev.muster.netty.CertificateAuthority;
import dev.muster.netty.Credentials;
import dev.muster.netty.NettyTransport;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Real daemons, each with a directory and an address of its own, and an administrator's client. */
final class Site implements AutoCloseable {
  final List<String> heads;
  final List<String> nodes;
  private final Path root;
  private final String subnet;
  private final Function<String, List<String>> onHost;
  private final Map<String, Process> daemons = new HashMap<>();
  private final SystemClock clock = new SystemClock();
  private final Client client;

  /**
   * @param subnet the first three numbers of its addresses
   * @param onHost gives the words that run a command on the host of this name
   */
  Site(
      Path root,
      String subnet,
      List<String> heads,
      List<String> nodes,
      String settings,
      Function<String, List<String>> onHost)
      throws IOException {
    this.root = root;
    this.subnet = subnet;
    this.heads = heads;
    this.nodes = nodes;
    this.onHost = onHost;
    StringBuilder conf = new StringBuilder(settings).append('\n');
    heads.forEach(head -> conf.append("SlurmctldHost=%s(%s)\n".formatted(head, address(head))));
    nodes.forEach(
        node -> conf.append("NodeName=%s NodeAddr=%s CPUs=8\n".formatted(node, address(node))));
    CertificateAuthority authority = CertificateAuthority.create(root.resolve("authority"));
    for (String host : hosts()) {
      Path directory = Files.createDirectory(root.resolve(host));
      Files.writeString(directory.resolve("muster.conf"), conf);
      if (heads.contains(host)) {
        authority.issueController().save(directory.resolve("keys/controller.pem"));
      } else {
        authority.issueNode(host).save(directory.resolve("keys/nodes/" + host + ".pem"));
      }
    }
    InetSocketAddress[] controllers =
        heads.stream()
            .map(head -> new InetSocketAddress(address(head), NettyTransport.CONTROLLER_PORT))
            .toArray(InetSocketAddress[]::new);
    Credentials administrator = authority.issueAdministrator(System.getProperty("user.name"));
    NettyTransport link =
        NettyTransport.builder(administrator)
            .controller(controllers[0], Arrays.copyOfRange(controllers, 1, controllers.length))
            .build();
    client = Client.builder(clock, link).timeout(Duration.ofSeconds(10)).start();
  }

  List<String> hosts() {
    return Commands.concat(heads, nodes);
  }

  String address(String host) {
    return subnet + "." + (10 + hosts().indexOf(host));
  }

  Scheduler scheduler() {
    return client.scheduler();
  }

  synchronized void start(String host) throws IOException {
    List<String> daemon =
        Commands.muster(
            heads.contains(host) ? "controller" : "agent",
            "--dir",
            root.resolve(host).toString(),
            "--name",
            host);
    ProcessBuilder builder = new ProcessBuilder(Commands.concat(onHost.apply(host), daemon));
    builder.environment().put("TMPDIR", root.resolve(host).toString());
    daemons.put(
        host,
        builder
            .redirectErrorStream(true)
            .redirectOutput(ProcessBuilder.Redirect.appendTo(logFile(host).toFile()))
            .start());
  }

  synchronized void kill(String host) throws InterruptedException {
    assertThat(daemons.remove(host).destroyForcibly().waitFor())
        .as("how %s ended", host)
        .isEqualTo(128 + 9);
  }

  /** The living keepers of a node's spool. */
  List<ProcessHandle> keepers(String node) {
    // A socket's name is vVERSION-UID-STAMP-PID-START-NAMESPACE, and may outlast its keeper.
    String[] files = spool(node).resolve("keepers").toFile().list();
    return Arrays.stream(files == null ? new String[0] : files)
        .filter(file -> file.startsWith("v"))
        .flatMap(file -> ProcessHandle.of(Long.parseLong(file.split("-", -1)[3])).stream())
        .filter(process -> commandLine(process).contains(spool(node).toString()))
        .toList();
  }

  /** The JDK's own is cut off at a page, which a class path fills. */
  private static String commandLine(ProcessHandle process) {
    try {
      return Files.readString(Path.of("/proc/" + process.pid() + "/cmdline"));
    } catch (IOException gone) {
      return "";
    }
  }

  private Path spool(String node) {
    return root.resolve(node).resolve("spool").resolve(node).resolve("tasks");
  }

  String log(String host) throws IOException {
    return Files.readString(logFile(host));
  }

  boolean isIdle() throws Exception {
    return Workload.repeating(() -> scheduler().nodes(NodeQuery.all())).get().items().stream()
        .allMatch(node -> node.state() == NodeState.IDLE && node.flags().isEmpty());
  }

  /** No daemon has died by itself, or logged a bug. */
  synchronized void assertWell() throws IOException {
    for (Map.Entry<String, Process> daemon : daemons.entrySet()) {
      String log = log(daemon.getKey());
      assertThat(daemon.getValue().isAlive())
          .as("%s lives. Its log:%n%s", daemon.getKey(), log)
          .isTrue();
      assertThat(log).as("the log of %s", daemon.getKey()).doesNotContain("ERROR");
    }
  }

  private Path logFile(String host) {
    return root.resolve(host + ".log");
  }

  @Override
  public synchronized void close() throws IOException {
    client.close();
    clock.close();
    daemons.values().forEach(daemon -> daemon.destroyForcibly().onExit().join());
    for (String node : nodes) {
      Spool.killAll(spool(node));
    }
  }
}
