package dev.muster.cli;

import static dev.muster.cli.TestCluster.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import dev.muster.cli.Muster.Result;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** Changes to the configuration of a running cluster. */
interface ReconfigureStories extends OnSharedCluster {
  @Test
  default void cgroupConfDecidesWhetherAJobIsHeldToItsCpus() throws Exception {
    boolean held = isHeldToItsCpus();
    assumeTrue(
        held || Boolean.parseBoolean(System.getenv("CI")),
        "this machine gives Muster no CPU controller");
    assertThat(held).isTrue();
    Path file = Files.writeString(cluster().root().resolve("cgroup.conf"), "ConstrainCores=no\n");
    try {
      cluster().ok("reconfigure");
      assertThat(isHeldToItsCpus()).isFalse();
    } finally {
      Files.delete(file);
      cluster().ok("reconfigure");
    }
  }

  /** Looks for the quota of a job with one CPU, in either version of cgroups. */
  private boolean isHeldToItsCpus() throws IOException {
    Path quota = work().resolve("quota");
    cluster()
        .ok(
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
  default void reconfigureAddsChangesAndRemovesNodesAndRefusesABadFileWhole() throws Exception {
    Path nodes = cluster().root().resolve("parts/nodes.conf");
    JsonNode before = cluster().json("nodes");
    Files.writeString(nodes, "NodeName=node[1-3] CPUs=8\nKillWiat=3\n");
    Result refused = cluster().run("reconfigure");
    assertThat(refused.status()).isEqualTo(2);
    assertThat(refused.err()).contains("parts/nodes.conf:2", "KillWait");
    assertThat(cluster().json("nodes")).isEqualTo(before);

    Muster.script(
        work().resolve("prolog"), "#!/bin/sh\n[ $SLURMD_NODENAME != node3 ] || exec sleep 300\n");
    Files.writeString(
        nodes,
        "NodeName=node[1-3] CPUs=8 Features=new\nPrologTimeout=1 Prolog=" + work() + "/prolog\n");
    String version = cluster().ok("reconfigure");
    assertThat(cluster().json("nodes").findValuesAsText("cpus")).containsExactly("8", "8", "8");
    assertThat(cluster().json("nodes").findValuesAsText("config_version")).containsOnly(version);
    String id = cluster().ok("submit", "-w", "node3", "-Cnew", "-o/dev/null", "--wrap", "true");
    await("the hung prolog drains its node", () -> !cluster().node("node3").get("reason").isNull());
    assertThat(cluster().ok("why", "node3"))
        .contains("Waits:", "History:", "Evidence from node3", "sleep 300");
    cluster().ok("cancel", id);
    cluster().awaitJob(id, "CANCELLED");
    await("it has cleaned up", () -> cluster().node("node3").get("jobs").isEmpty());

    long removed = cluster().pid("node3");
    Files.writeString(nodes, "NodeName=node[1-2] CPUs=4\n");
    cluster().ok("reconfigure");
    assertThat(cluster().json("nodes").findValuesAsText("name")).containsExactly("node1", "node2");
    await("its agent has gone", () -> !OnSharedCluster.runs(removed));
  }
}
