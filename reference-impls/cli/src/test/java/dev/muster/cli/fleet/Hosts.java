package dev.muster.cli.fleet;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Network namespaces on a bridge. The bridge is in this process's namespace, which must be one that
 * was made for it. They last until the pid namespace ends.
 */
final class Hosts {
  static final String SUBNET = "10.77.0";
  static final String HUB = SUBNET + ".1";

  private final Map<String, Long> holders = new HashMap<>();

  Hosts() throws Exception {
    assertThat(Files.readAllLines(Path.of("/proc/net/route")))
        .as("the routes of a new namespace")
        .hasSizeLessThan(2);
    ip(
        "link set lo up; link add name hub type bridge; addr add "
            + HUB
            + "/24 dev hub; link set hub up",
        List.of());
  }

  void add(String host, String address) throws Exception {
    Process holder =
        new ProcessBuilder("unshare", "--net", "sh", "-c", "echo; exec sleep infinity").start();
    assertThat(holder.inputReader().readLine()).isEmpty();
    holders.put(host, holder.pid());
    ip(
        "link add name %s type veth peer name eth0 netns %s; link set dev %1$s master hub up"
            .formatted(host, holder.pid()),
        List.of());
    ip("link set lo up; addr add " + address + "/24 dev eth0; link set eth0 up", on(host));
  }

  /** The words that run a command there. */
  List<String> on(String host) {
    return List.of("nsenter", "--net", "--target", holders.get(host).toString());
  }

  /** Its packets vanish, and nobody is told. */
  void cutOff(String host) throws Exception {
    ip("link set dev " + host + " nomaster", List.of());
  }

  void reconnect(String host) throws Exception {
    ip("link set dev " + host + " master hub", List.of());
  }

  boolean hasConnection(String host, String toAddress) throws Exception {
    return !Commands.run(Commands.concat(on(host), List.of("ss", "-Htn", "dst", toAddress)))
        .isBlank();
  }

  private static void ip(String commands, List<String> where) throws Exception {
    for (String command : commands.split("; ", -1)) {
      Commands.run(Commands.concat(where, List.of(("env ip " + command).split(" ", -1))));
    }
  }
}
