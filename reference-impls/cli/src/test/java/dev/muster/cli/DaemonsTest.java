package dev.muster.cli;

import static dev.muster.cli.TestCluster.await;
import static dev.muster.cli.TestCluster.execute;
import static dev.muster.cli.TestCluster.succeed;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.cli.Muster.Result;
import dev.muster.cli.client.Connection;
import dev.muster.cli.site.ClusterDirectory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Real daemons under {@code up}. The tests share one cluster, and each leaves it idle. */
class DaemonsTest {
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
    await("all of " + pids + " have gone", () -> pids.stream().noneMatch(DaemonsTest::runs));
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

  @Test
  void submitWaitsAndExitsAsTheJobDidAndAKeyRunsItOnce() throws Exception {
    String[] job = {
      "--wait",
      "--key=once",
      "-N2",
      "-D",
      work.toString(),
      "--wrap",
      "srun -l printenv SLURMD_NODENAME; echo oops >&2; exit 3"
    };
    Result first = cluster.run("submit", job);
    String id = first.out().strip();

    assertThat(first)
        .isEqualTo(
            new Result(
                3, id + "\n", "muster: error: job " + id + " FAILED: it ended with exit code 3\n"));
    assertThat(Files.readAllLines(work.resolve("slurm-" + id + ".out")))
        .containsExactlyInAnyOrder("0: node1", "1: node2", "oops");
    assertThat(cluster.run("submit", job)).isEqualTo(first);
    JsonNode record = cluster.json("acct", id);
    assertThat(record.get("id").textValue()).isEqualTo(id);
    assertThat(record.get("nodes").asText()).isEqualTo("node[1-2]");
    assertThat(record.get("exit_code").intValue()).isEqualTo(3);
    assertThat(record.get("steps").findValuesAsText("id")).containsExactly("batch", "0");
    assertThat(cluster.json("queue")).isEmpty();
    assertThat(cluster.json("queue", "--all")).contains(record);
    assertThat(cluster.json("events").findValuesAsText("job")).contains(id);
  }

  @Test
  void jobsAreHeldReleasedRequeuedAndCancelled() throws Exception {
    String id = cluster.ok("submit", "--hold", "-o/dev/null", "--wrap", "exec sleep 300");
    assertThat(cluster.json("why", id).get("waits").findValuesAsText("kind"))
        .containsExactly("HELD");
    cluster.ok("hold", id);
    cluster.ok("release", id);
    cluster.awaitJob(id, "RUNNING");
    assertThat(cluster.run("hold", id).status()).isEqualTo(1);

    cluster.ok("requeue", id);
    await(
        "it has run again", () -> cluster.awaitJob(id, "RUNNING").get("restarts").intValue() == 1);
    Result cancelled = cluster.run("cancel", "999999", id);
    assertThat(cancelled.status()).isEqualTo(2);
    assertThat(cancelled.err()).contains("999999").hasLineCount(1);
    cluster.awaitJob(id, "CANCELLED");
    assertThat(cluster.run("submit", "-N3", "--wrap", "true").status()).isEqualTo(2);
  }

  @Test
  void usersTextCannotSteerTheTerminal() throws Exception {
    String text = "a\u001b[2J\u009b\u202eb";
    String id = cluster.ok("submit", "--hold", "-J", text + "\n7 forged", "--wrap", "true");
    cluster.ok("drain", "node2", "--reason", text);

    assertThat(cluster.ok("queue"))
        .hasLineCount(2)
        .contains("a\\u001b[2J\\u009b\\u202eb\\u000a7 forged");
    for (String shown :
        List.of(
            cluster.ok("acct", id),
            cluster.ok("nodes"),
            cluster.ok("why", "node2"),
            cluster.ok("events"),
            cluster.run("why", text).err())) {
      assertThat(shown).contains("[2J").matches("[ -~\n]*");
    }
    assertThat(cluster.json("acct", id).get("name").asText()).isEqualTo(text + "\n7 forged");
    cluster.ok("cancel", id);
    cluster.ok("resume", "node2");
    cluster.awaitIdle("node2");
  }

  @Test
  void aNodeFailsResumesAndRebootsWithoutItsMachine() throws Exception {
    cluster.ok("fail", "node1", "--reason", "bad memory");
    JsonNode failed = cluster.node("node1");
    assertThat(failed.get("flags").toString()).isEqualTo("[\"FAIL\"]");
    assertThat(failed.get("reason").asText()).isEqualTo("bad memory");
    cluster.ok("resume", "node1");

    cluster.ok("reboot", "node1", "--asap");
    await("a new boot", () -> !cluster.node("node1").get("boot_id").equals(failed.get("boot_id")));
    cluster.awaitIdle("node1");
    assertThat(home.resolve("reboots")).hasContent("node1");
  }

  @Test
  void jobsAndClientsSurviveTheKillingOfControllerAndAgent() throws Exception {
    Muster.script(
        work.resolve("task"),
        "#!/bin/sh\necho ran >>$1-$SLURM_PROCID\nuntil [ -e go ]; do sleep 0.05; done\necho done\n");
    String ports = Files.readString(cluster.root().resolve("ports"));
    ClusterDirectory directory = new ClusterDirectory(cluster.root());
    long survivor = cluster.pid("node2");
    Process stranger = new ProcessBuilder("sleep", "300").start();
    try (Muster waiter =
            Muster.start(
                work,
                cluster.words(
                    "submit",
                    "--wait",
                    "-N2",
                    "-oout",
                    "-eerr",
                    "--wrap",
                    "srun -l ./task batch; exit 7"));
        Muster holder =
            Muster.start(work, cluster.words("alloc", "-N2", "--", "srun", "./task", "held"));
        Muster follower = Muster.start(work, cluster.words("events", "--follow", "--json"));
        Connection connection =
            Connection.open(directory, directory.administratorKey(), Duration.ZERO)) {
      String id = waiter.readLine();
      follower.readLine();
      List<Path> marks =
          Stream.of("batch-0", "batch-1", "held-0", "held-1").map(work::resolve).toList();
      await("all tasks run", () -> marks.stream().allMatch(Files::exists));

      cluster.kill("controller");
      cluster.kill("node1");
      Files.writeString(cluster.root().resolve("node1.pid"), stranger.pid() + "\n");
      JobSpec unanswered = JobSpec.command("true").key("unanswered").build();
      FutureTask<Job> submission =
          new FutureTask<>(() -> connection.change(scheduler -> scheduler.submit(unanswered)));
      new Thread(submission).start();
      succeed("up", cluster.root().toString());
      cluster.awaitJob(submission.get().id().toString(), "COMPLETED");
      Files.createFile(work.resolve("go"));

      Result held = holder.finish();
      assertThat(held.status()).as("%s", held).isZero();
      assertThat(held.out()).isEqualTo("done\ndone\n");
      assertThat(waiter.finish().status()).isEqualTo(7);
      assertThat(Files.readAllLines(work.resolve("out")))
          .containsExactlyInAnyOrder("0: done", "1: done");
      assertThat(marks).allSatisfy(mark -> assertThat(mark).hasContent("ran"));
      JsonNode event;
      do {
        event = TestCluster.parse(follower.readLine());
      } while (!(event.get("job").asText().equals(id)
          && event.get("state").asText().equals("FAILED")));
      assertThat(cluster.pid("node1")).isNotEqualTo(stranger.pid());
      assertThat(stranger.isAlive()).isTrue();
      assertThat(cluster.pid("node2")).isEqualTo(survivor);
      assertThat(cluster.root().resolve("ports")).hasContent(ports);
      try (Stream<Path> files = Files.walk(cluster.root().resolve("spool/node1/hooks"), 1)) {
        assertThat(files.filter(file -> file.getFileName().toString().startsWith("muster-hooks-")))
            .hasSize(1);
      }
    } finally {
      stranger.destroyForcibly();
    }
  }

  @Test
  void aTaskOutlivesAnAgentThatIsStoppedForAnUpgrade() throws Exception {
    String id =
        cluster.ok(
            "submit",
            "-w",
            "node2",
            "-D",
            work.toString(),
            "-oout",
            "-e/dev/null", // On a slow machine, srun says there that it waits for the agent.
            "--wrap",
            "srun sh -c 'echo a; until [ -e go ]; do sleep 0.05; done; echo b'");
    Path out = work.resolve("out");
    await("the task runs", () -> Files.exists(out) && Files.size(out) > 0);
    long agent = cluster.pid("node2");

    ProcessHandle.of(agent).orElseThrow().destroy();
    await("the agent has gone", () -> !runs(agent));
    Files.createFile(work.resolve("go"));
    succeed("up", cluster.root().toString());
    assertThat(cluster.awaitJob(id, "COMPLETED").get("restarts").intValue()).isZero();
    assertThat(out).hasContent("a\nb");
  }

  @Test
  void aCommandDoesNotOutliveItsAllocation() throws Exception {
    try (Muster holder =
        Muster.start(
            work, cluster.words("alloc", "--", "sh", "-c", "echo $SLURM_JOB_ID; exec sleep 300"))) {
      String id = holder.readLine();
      cluster.ok("cancel", id);

      Result result = holder.finish();
      assertThat(result.status()).isEqualTo(128 + 15);
      assertThat(result.err()).contains("error: job " + id + " CANCELLED");
    }
  }

  @Test
  void cgroupConfDecidesWhetherAJobIsHeldToItsCpus() throws Exception {
    boolean held = isHeldToItsCpus();
    assumeTrue(
        held || Boolean.parseBoolean(System.getenv("CI")),
        "this machine gives Muster no CPU controller");
    assertThat(held).isTrue();
    Path file = Files.writeString(cluster.root().resolve("cgroup.conf"), "ConstrainCores=no\n");
    try {
      cluster.ok("reconfigure");
      assertThat(isHeldToItsCpus()).isFalse();
    } finally {
      Files.delete(file);
      cluster.ok("reconfigure");
    }
  }

  /** Looks for the quota of a job with one CPU, in either version of cgroups. */
  private boolean isHeldToItsCpus() throws IOException {
    Path quota = work.resolve("quota");
    cluster.ok(
        "submit",
        "--wait",
        "-o" + quota,
        "-e/dev/null",
        "--wrap",
        """
        grep muster /proc/self/cgroup | while IFS=: read -r _ controllers path; do
          cat /sys/fs/cgroup/$controllers$path/../cpu.cfs_quota_us /sys/fs/cgroup$path/../cpu.max
        done; true
        """);
    return Files.readString(quota).startsWith("100000");
  }

  @Test
  void aSecondDaemonOnADirectoryIsRefused() throws Exception {
    try (Muster controller = Muster.start(work, cluster.words("controller"));
        Muster agent = Muster.start(work, cluster.words("agent", "--name", "node2"))) {
      assertThat(controller.finish())
          .isEqualTo(
              new Result(
                  1,
                  "",
                  "muster: error: %s/state is in use by another controller, pid %d\n"
                      .formatted(cluster.root(), cluster.pid("controller"))));
      assertThat(agent.finish())
          .isEqualTo(
              new Result(
                  1,
                  "",
                  "muster: error: %s/spool/node2 is in use by another agent, pid %d\n"
                      .formatted(cluster.root(), cluster.pid("node2"))));
    }
  }

  @Test
  void aUsersKeyActsOnlyOnThatUsersJobs() throws Exception {
    String ann =
        "--credentials=" + succeed("cert", "user", "ann", "--dir", cluster.root().toString());
    String bob =
        "--credentials=" + succeed("cert", "user", "bob", "--dir", cluster.root().toString());
    String id = cluster.ok("submit", ann, "--hold", "--wrap", "true");

    assertThat(cluster.json("acct", bob, id).get("user").asText()).isEqualTo("ann");
    for (Result refused :
        List.of(
            cluster.run("cancel", bob, id),
            cluster.run("release", bob, id),
            cluster.run("drain", bob, "node1", "--reason=x"),
            cluster.run("retire", bob, "node1"),
            cluster.run("reconfigure", bob))) {
      assertThat(refused.status()).isEqualTo(1);
      assertThat(refused.err()).contains("bob", "may not");
    }
    assertThat(cluster.json("acct", id).get("state").asText()).isEqualTo("PENDING");
    cluster.ok("cancel", ann, id);
    cluster.awaitJob(id, "CANCELLED");
  }

  @Test
  void aKeyFromAnotherAuthorityIsNamedAsTheCause() throws Exception {
    new TestCluster(work).configure("");
    succeed("cert", "init", "--dir", work.toString());

    Result result = cluster.run("nodes", "--patience=0", "--credentials", work + "/keys/admin.pem");
    assertThat(result.status()).isEqualTo(1);
    assertThat(result.err()).contains("muster: error: cannot reach the controller", "authority");
  }

  @Test
  void reconfigureAddsChangesAndRemovesNodesAndRefusesABadFileWhole() throws Exception {
    Path nodes = cluster.root().resolve("parts/nodes.conf");
    JsonNode before = cluster.json("nodes");
    Files.writeString(nodes, "NodeName=node[1-3] CPUs=8\nKillWiat=3\n");
    Result refused = cluster.run("reconfigure");
    assertThat(refused.status()).isEqualTo(2);
    assertThat(refused.err()).contains("parts/nodes.conf:2", "KillWait");
    assertThat(cluster.json("nodes")).isEqualTo(before);

    Muster.script(
        work.resolve("prolog"), "#!/bin/sh\n[ $SLURMD_NODENAME != node3 ] || exec sleep 300\n");
    Files.writeString(
        nodes,
        "NodeName=node[1-3] CPUs=8 Features=new\nPrologTimeout=1 Prolog=" + work + "/prolog\n");
    String version = cluster.ok("reconfigure");
    assertThat(cluster.json("nodes").findValuesAsText("cpus")).containsExactly("8", "8", "8");
    assertThat(cluster.json("nodes").findValuesAsText("config_version")).containsOnly(version);
    String id = cluster.ok("submit", "-w", "node3", "-Cnew", "-o/dev/null", "--wrap", "true");
    await("the hung prolog drains its node", () -> !cluster.node("node3").get("reason").isNull());
    assertThat(cluster.ok("why", "node3"))
        .contains("Waits:", "History:", "Evidence from node3", "sleep 300");
    cluster.ok("cancel", id);
    cluster.awaitJob(id, "CANCELLED");
    await("it has cleaned up", () -> cluster.node("node3").get("jobs").isEmpty());

    long removed = cluster.pid("node3");
    Files.writeString(nodes, "NodeName=node[1-2] CPUs=4\n");
    cluster.ok("reconfigure");
    assertThat(cluster.json("nodes").findValuesAsText("name")).containsExactly("node1", "node2");
    await("its agent has gone", () -> !runs(removed));
  }

  /** A zombie has no command line. */
  private static boolean runs(long pid) {
    return ProcessHandle.of(pid).flatMap(process -> process.info().command()).isPresent();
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
