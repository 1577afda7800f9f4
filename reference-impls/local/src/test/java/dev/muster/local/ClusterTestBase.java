package dev.muster.local;

import static dev.muster.local.Machine.await;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Allocation;
import dev.muster.api.ClusterConfig;
import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeInfo;
import dev.muster.api.NodeQuery;
import dev.muster.api.Scheduler;
import dev.muster.api.StepId;
import dev.muster.process.threads.Stages;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Runs one cluster for each test, and shows afterwards that closing it left nothing behind. */
abstract class ClusterTestBase {
  static final Duration NEVER = Duration.ofHours(1);

  @TempDir Path dir;
  LocalCluster cluster;
  Scheduler scheduler;
  private Set<String> footprint;
  private final List<Machine.Gate> gates = new ArrayList<>();

  /** No timer fires during a test, so whatever happens does so on an event. */
  static ClusterConfig.Builder withoutTimers() {
    return ClusterConfig.builder()
        .retryInterval(NEVER)
        .relayTimeout(NEVER)
        .nodeTimeout(NEVER)
        .killWait(NEVER)
        .pluginTimeout(NEVER);
  }

  static LocalCluster.Builder nodes(String hostList, int cpus) {
    return LocalCluster.builder()
        .nodes(hostList, node -> node.cpus(cpus))
        .config(withoutTimers().build());
  }

  @BeforeEach
  void noteFootprint() {
    footprint = Machine.footprint();
  }

  @AfterEach
  void closeCluster() throws IOException {
    if (cluster != null) {
      cluster.close();
    }
    closeParts();
    for (Machine.Gate gate : gates) {
      gate.close();
    }
    assertThat(Machine.footprint()).isSubsetOf(footprint);
  }

  /** Closes what a test has given its cluster. */
  void closeParts() {}

  void start(LocalCluster.Builder builder) {
    cluster = builder.start();
    scheduler = cluster.scheduler();
  }

  Machine.Gate gate() throws Exception {
    Machine.Gate gate = new Machine.Gate(dir.resolve("gate" + gates.size()));
    gates.add(gate);
    return gate;
  }

  Job submit(JobSpec.Builder spec) {
    return await(scheduler.submit(spec.build()));
  }

  Allocation allocate(int nodes) {
    return await(scheduler.allocate(JobSpec.allocation().nodes(nodes).exclusive(true).build()));
  }

  String output(StepId step) {
    return new String(await(scheduler.readOutput(step)), UTF_8);
  }

  /** The first line that a step prints. */
  CompletableFuture<String> firstLine(StepId step) {
    CompletableFuture<String> line = new CompletableFuture<>();
    Stages.whenDone(
        scheduler.output(step, chunk -> line.complete(new String(chunk.bytes(), UTF_8).strip())),
        () -> line.completeExceptionally(new AssertionError(step + " printed nothing")));
    return line;
  }

  List<NodeInfo> allNodes() {
    return await(scheduler.nodes(NodeQuery.all().limit(10_000))).items();
  }
}
