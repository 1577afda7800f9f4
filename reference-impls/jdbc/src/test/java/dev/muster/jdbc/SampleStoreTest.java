package dev.muster.jdbc;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.muster.api.Allocation;
import dev.muster.api.ArrayProgress;
import dev.muster.api.ClusterConfig;
import dev.muster.api.Dependency;
import dev.muster.api.ExitStatus;
import dev.muster.api.Job;
import dev.muster.api.JobArray;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeFlag;
import dev.muster.api.NodeHold;
import dev.muster.api.NodeInfo;
import dev.muster.api.NodeQuery;
import dev.muster.api.RebootSpec;
import dev.muster.api.Reservation;
import dev.muster.api.Resource;
import dev.muster.api.Scheduler;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.api.Wait;
import dev.muster.api.spi.ArchiveQuery;
import dev.muster.api.spi.HookPoint;
import dev.muster.sim.SimulatedCluster;
import dev.muster.sim.SimulatedHook;
import dev.muster.sim.VirtualClock;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletionStage;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Every later version must open the committed sample, and find in it what this test expects. */
class SampleStoreTest {
  private static final Path SAMPLE =
      Path.of(
          System.getProperty("muster.root"),
          "reference-impls/jdbc/src/test/resources/sample-store-1/muster.db");

  /** Long enough for the jobs that have ended to be archived. */
  private static final Duration LATER = ofMinutes(6);

  @TempDir Path temp;
  private SimulatedCluster cluster;
  private Scheduler scheduler;

  @Test
  void theCommittedSampleOpensWhole() throws Exception {
    Files.copy(SAMPLE, temp.resolve("muster.db"));

    check(temp);
  }

  /**
   * If only the other test fails, the format has changed. If this one does too, the behaviour has.
   */
  @Test
  void aFreshSampleHoldsTheSame() {
    check(write(temp).getParent());
  }

  private Path write(Path directory) {
    try (JdbcStore store = JdbcStore.sqlite(directory)) {
      start(
          SimulatedCluster.builder()
              .store(store)
              .nodes(
                  "node[1-5]",
                  node ->
                      node.cpus(4)
                          .memoryMb(8192)
                          .features("fast")
                          .attribute("rack", "r1")
                          .resource(Resource.gpus("a100", 2)))
              .simulatedHook(
                  HookPoint.EPILOG,
                  request ->
                      request.node().name().matches("node[45]")
                          ? SimulatedHook.hanging()
                          : SimulatedHook.taking(Duration.ZERO))
              .simulatedHook(HookPoint.REBOOT, request -> SimulatedHook.taking(ofSeconds(1)))
              .config(ClusterConfig.builder().epilogTimeout(ofSeconds(30)).build()));
      await(
          submit(JobSpec.command("true").user("ann").key("first").environment("GREETING", "grüß"))
              .completion());
      await(submit(JobSpec.command("false").requireNodes("node4")).completion());
      cluster.advance(LATER);

      await(scheduler.cancel(submit(JobSpec.command("true").held(true)).id()));
      Allocation steps =
          await(
              scheduler.allocate(
                  JobSpec.allocation()
                      .nodes(2)
                      .requireNodes("node[1-2]")
                      .exclusive(true)
                      .timeLimit(ofMinutes(60))
                      .build()));
      await(steps.run(StepSpec.command("false").build()));
      await(
          await(steps.start(StepSpec.command("sleep", "infinity").name("solver").build()))
              .started());
      await(steps.start(StepSpec.command("true").build()));
      await(
          submit(
                  JobSpec.command("sleep", "infinity")
                      .requireNodes("node3")
                      .user("bob")
                      .resourcePerNode(Resource.gpus(1))
                      .attribute("project", "x"))
              .started());
      submit(JobSpec.command("true").held(true).key("held"));
      submit(JobSpec.command("true").requireNodes("node5"));
      submit(JobSpec.command("true").requireNodes("node1").constraint("fast"));
      Job array =
          submit(
              JobSpec.command("sleep", "infinity")
                  .requireNodes("node3")
                  .array(JobArray.parse("1-3%1")));
      await(scheduler.cancel(array.id().task(2)));
      submit(JobSpec.command("true").dependency(Dependency.parse("after:5,afterok:9")));
      await(
          scheduler.reserve(
              Reservation.of(
                      "course", cluster.clock().wall().plus(Duration.ofDays(1)), ofMinutes(90))
                  .nodes("node1")
                  .users("ann")
                  .build()));

      await(scheduler.drain("node3", "ann", "noisy fan"));
      await(scheduler.reboot("node2", RebootSpec.asap().reason("new kernel")));
      cluster.advance(ofSeconds(1));
      cluster.crashController();
    }
    return directory.resolve("muster.db");
  }

  private void check(Path directory) {
    try (JdbcStore store = JdbcStore.sqlite(directory)) {
      VirtualClock clock = VirtualClock.seeded(0);
      clock.jumpWall(LATER.plusMinutes(1));
      start(SimulatedCluster.builder().clock(clock).store(store));
      checkJobs(await(scheduler.jobs(JobQuery.all().withWholeSpecs())).items());
      checkNodes();
      checkScheduling();

      assertThat(submit(JobSpec.command("true").user("ann").key("first")).id().value())
          .isEqualTo(1);
      assertThat(submit(JobSpec.command("true").key("held")).id().value()).isEqualTo(6);
      assertThat(submit(JobSpec.command("true")).id().value()).isEqualTo(15);
      assertThat(store.archive().orElseThrow().jobs(ArchiveQuery.of(1, 9, 9))).hasSize(2);
      cluster.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void checkJobs(List<JobInfo> jobs) {
    assertThat(jobs)
        .extracting(job -> job.id() + " " + job.state() + " " + job.nodes())
        .containsExactly(
            "1 COMPLETED node1",
            "2 FAILED node4",
            "3 CANCELLED ",
            "4 RUNNING node[1-2]",
            "5 RUNNING node3",
            "6 PENDING ",
            "7 COMPLETING node5",
            "8 PENDING ",
            "9 PENDING ",
            "9_1 RUNNING node3",
            "9_2 CANCELLED ",
            "14 PENDING ");
    assertThat(jobs.get(0).spec().environment()).containsEntry("GREETING", "grüß");
    assertThat(jobs.get(1).exitStatus()).contains(ExitStatus.exited(1));
    assertThat(jobs.get(3).steps())
        .filteredOn(step -> step.id().number().isPresent())
        .extracting(StepInfo::name, StepInfo::state)
        .containsExactly(
            tuple("false", StepState.FAILED),
            tuple("solver", StepState.RUNNING),
            tuple("true", StepState.PENDING));
    assertThat(jobs.get(4).spec().user()).contains("bob");
    assertThat(jobs.get(4).spec().attributes()).containsEntry("project", "x");
    assertThat(jobs.get(5).held()).isTrue();
    assertThat(jobs.get(7).spec().constraint()).hasToString("fast");
    assertThat(jobs)
        .allSatisfy(job -> assertThat(await(scheduler.why(job.id())).history()).isNotEmpty());
    assertThat(await(scheduler.why(JobId.of(2))).evidence()).hasSize(1);
    assertThat(await(scheduler.why(JobId.of(4))).waits())
        .filteredOn(wait -> wait.kind() == Wait.Kind.RUNNING)
        .extracting(
            wait ->
                Duration.between(
                        jobs.get(3).startTime().orElseThrow(), wait.deadline().orElseThrow())
                    .plusSeconds(1)
                    .toMinutes())
        .containsExactly(60L);
  }

  private void checkScheduling() {
    assertThat(await(scheduler.job(JobId.of(5))).resources())
        .containsExactly(Resource.gpus("a100", 1));
    assertThat(await(scheduler.node("node3")).allocatedResources())
        .containsExactly(Resource.gpus("a100", 1));
    assertThat(await(scheduler.job(JobId.of(9))).array().orElseThrow())
        .extracting(ArrayProgress::waitingIndexes, ArrayProgress::active, ArrayProgress::failed)
        .containsExactly("3", 1, 1);
    assertThat(await(scheduler.why(JobId.of(9))).waits())
        .extracting(Wait::kind)
        .containsExactly(Wait.Kind.LIMIT);
    assertThat(await(scheduler.why(JobId.of(14))).waits())
        .extracting(Wait::detail)
        .containsExactly("dependency afterok:9");
    assertThat(await(scheduler.reservations()))
        .extracting(Reservation::name, kept -> kept.nodes().toString(), Reservation::users)
        .containsExactly(tuple("course", "node1", Set.of("ann")));
    assertThat(await(scheduler.fairShares()))
        .filteredOn(share -> share.user().equals(Optional.of("bob")))
        .singleElement()
        .satisfies(share -> assertThat(share.usage()).isBetween(29.0, 31.0));
  }

  private void checkNodes() {
    List<NodeInfo> nodes = await(scheduler.nodes(NodeQuery.all())).items();
    assertThat(nodes)
        .hasSize(5)
        .allSatisfy(
            node -> {
              assertThat(node.spec().memoryMb()).hasValue(8192);
              assertThat(node.spec().attributes()).containsEntry("rack", "r1");
            });
    assertThat(nodes).extracting(NodeInfo::allocatedCpus).containsExactly(4, 4, 2, 0, 1);
    assertThat(nodes.get(1).flags()).contains(NodeFlag.REBOOT_REQUESTED);
    assertThat(nodes.get(2).holds())
        .extracting(NodeHold::author, NodeHold::reason)
        .containsExactly(tuple("ann", "noisy fan"));
    assertThat(nodes.get(3).flags()).contains(NodeFlag.DRAIN);
    assertThat(await(scheduler.why("node4")).evidence()).hasSize(1);
  }

  private void start(SimulatedCluster.Builder builder) {
    cluster = builder.start();
    scheduler = cluster.scheduler();
  }

  private Job submit(JobSpec.Builder spec) {
    return await(scheduler.submit(spec.build()));
  }

  private <T> T await(CompletionStage<T> stage) {
    return cluster.await(stage);
  }
}
