package dev.muster.cli;

import static dev.muster.cli.TestCluster.await;
import static dev.muster.cli.TestCluster.execute;
import static dev.muster.cli.TestCluster.succeed;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.cli.Muster.Result;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Real daemons under {@code up}. The tests share one cluster, and each leaves it idle. */
@Tag("slow")
class DaemonsTest implements JobStories, RestartStories, AccessStories, ReconfigureStories {
  private static final String CONF =
      """
      # As a site would have it.
      SlurmctldHost=head StateSaveLocation=elsewhere
      Include parts/nodes.conf
      RebootProgram=before-reboot
      Epilog=epilog.d/*
      KillWait=1 InactiveLimit=20
      """;

  @TempDir static Path home;
  private static TestCluster cluster;

  @TempDir Path work;

  @Override
  public TestCluster cluster() {
    return cluster;
  }

  @Override
  public Path home() {
    return home;
  }

  @Override
  public Path work() {
    return work;
  }

  @BeforeAll
  static void up() throws IOException {
    Path site = home.resolve("site");
    Files.createDirectories(site.resolve("parts"));
    Files.createDirectories(site.resolve("epilog.d"));
    Files.writeString(site.resolve("slurm.conf"), CONF);
    Files.writeString(site.resolve("parts/nodes.conf"), "NodeName=node[1-2] CPUs=4\n");
    Muster.script(
        site.resolve("before-reboot"), "#!/bin/sh\necho $SLURMD_NODENAME >>" + home + "/reboots\n");
    Muster.script(
        site.resolve("epilog.d/note"), "#!/bin/sh\necho $0 >" + home + "/epilog-$SLURM_JOB_ID\n");
    cluster = new TestCluster(home.resolve("cluster"));

    Result up = execute("up", cluster.root().toString(), "--config", site + "/slurm.conf");
    assertThat(up)
        .isEqualTo(
            new Result(
                0,
                "",
                "muster: warning: 'muster up' uses loopback and its own directory in place of SlurmctldHost, StateSaveLocation\n"));
    assertThat(cluster.json("nodes").findValuesAsText("state")).containsExactly("IDLE", "IDLE");
  }

  /** One agent is dead by then, so that nobody but {@code down} can end its task. */
  @AfterAll
  static void downLeavesNothing() throws Exception {
    List<Long> pids = new ArrayList<>();
    try {
      for (String node : List.of("node1", "node2")) {
        Path file = home.resolve(node + "-task");
        cluster.ok(
            "submit",
            "-w",
            node,
            "-o/dev/null",
            "--wrap",
            "cat /proc/self/cgroup >%s.cgroup; echo $$ $PPID >%1$s.new; mv %1$s.new %1$s; exec sleep 300"
                .formatted(file));
        await("the task runs", () -> Files.exists(file));
        Stream.of(Files.readString(file).strip().split(" ", -1))
            .map(Long::valueOf)
            .forEach(pids::add);
        pids.add(cluster.pid(node));
      }
      pids.add(cluster.pid("controller"));
      cluster.kill("node2");
    } finally {
      succeed("down", cluster.root().toString());
    }
    await("all of " + pids + " have gone", () -> pids.stream().noneMatch(OnSharedCluster::runs));
    assertThat(cluster.root()).isDirectoryNotContaining("glob:**.pid");
    for (String node : List.of("node1", "node2")) {
      assertThat(cgroupsOf(home.resolve(node + "-task.cgroup"))).noneMatch(Files::exists);
    }

    Result away = cluster.run("queue", "--patience=0");
    assertThat(away.status()).isEqualTo(1);
    assertThat(away.err())
        .matches("muster: error: cannot reach the controller at \\S+ \\(Connection refused\\)\n");

    Files.writeString(
        cluster.root().resolve("state/muster.db"),
        "not a database, and long enough to be no empty one");
    Result damaged = execute("up", cluster.root().toString());
    assertThat(damaged.status()).isEqualTo(1);
    assertThat(damaged.err())
        .startsWith("muster: error: controller failed to start: ")
        .contains("muster.db")
        .hasLineCount(1);
  }

  @Test
  void theCopyOfTheConfigurationIsInForceAndSecretsArePrivate() throws Exception {
    String id = cluster.ok("submit", "--wait", "-o/dev/null", "--wrap", "true");

    assertThat(cluster.root().resolve("muster.conf")).hasContent(CONF);
    assertThat(home.resolve("epilog-" + id))
        .hasContent(cluster.root().toRealPath() + "/epilog.d/note");
    for (String secret : List.of("authority", "keys", "keys/admin.pem", "state", "log")) {
      assertThat(
              PosixFilePermissions.toString(
                  Files.getPosixFilePermissions(cluster.root().resolve(secret))))
          .as(secret)
          .endsWith("------");
    }
  }

  /** The directories of the cgroups that a task was in, and this JVM is not. */
  private static List<Path> cgroupsOf(Path listing) throws IOException {
    List<String> lines = new ArrayList<>(Files.readAllLines(listing));
    lines.removeAll(Files.readAllLines(Path.of("/proc/self/cgroup")));
    List<Path> directories = new ArrayList<>();
    for (String line : lines) {
      String[] fields = line.split(":", 3);
      String own = fields[2].replaceFirst("(/muster[^/]*)/.*", "$1");
      for (String mount : fields[1].isEmpty() ? List.of("", "unified") : List.of(fields[1])) {
        directories.add(Path.of("/sys/fs/cgroup", mount, own));
      }
    }
    return directories;
  }
}
