package dev.muster.sim;

import static dev.muster.sim.CountedCluster.taking;
import static java.time.Duration.ZERO;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofNanos;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.ClusterConfig;
import dev.muster.api.Job;
import dev.muster.api.JobArray;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeState;
import dev.muster.api.Step;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.Packet;
import dev.muster.sim.logging.LoggedErrors;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * What a job of one step with no hooks costs, and that it survives what can go wrong on its way.
 */
class ShortPathTest {
  private static final Address NODE = Address.node("n1");
  private final CountedCluster cluster = new CountedCluster();

  @AfterEach
  void noLoopHasFailed() {
    assertThat(LoggedErrors.take()).isEmpty();
  }

  /** The next heartbeat is due after 100 s, so every packet that is counted is the job's. */
  @ParameterizedTest(name = "reliable: {0}, stores: {1}, a job of {2} ms: {3} messages")
  @CsvSource({
    "true, false, 0, 2",
    "true, true, 0, 2",
    "true, false, 30000, 3",
    "true, true, 30000, 3",
    "false, false, 0, 3",
    "false, true, 0, 3",
    // Where any packet may be lost, both the launch and the result need an answer of their own.
    "false, false, 30000, 4",
    "false, true, 30000, 4"
  })
  void aJobTakesFewMessagesAndTwoPluginCalls(
      boolean reliable, boolean stores, int millis, int messages) {
    cluster.reliable = reliable;
    cluster.stores = stores;
    cluster.start(1);

    for (int job = 0; job < 2; job++) {
      assertThat(cluster.run(taking(millis).timeLimit(ofMinutes(5)))).isEqualTo(ofMillis(millis));
      cluster.clock.advance(ofSeconds(15));

      assertThat(cluster.sent).hasSize(messages);
      assertThat(cluster.calls).containsExactly("start", "destroy");
      cluster.sent.clear();
      cluster.calls.clear();
    }
  }

  @ParameterizedTest(name = "stores: {0}, a result of {1} bytes")
  @CsvSource({"false, 0", "false, 1048576", "true, 0", "true, 1048576"})
  void aFunctionsResultTakesNoFurtherMessage(boolean stores, int size) {
    cluster.reliable = true;
    cluster.encodes = true;
    cluster.stores = stores;
    cluster.start(1);
    Job job = cluster.submit(JobSpec.function("echo", new byte[size]));
    assertThat(cluster.await(job.result())).hasSize(size);
    cluster.clock.advance(ofSeconds(15));

    assertThat(cluster.sent).hasSize(2);
    assertThat(cluster.sent.get(1).packet().bytes().length).isBetween(size, size + 64);
  }

  @ParameterizedTest(name = "the agent restarts: {0}")
  @ValueSource(booleans = {false, true})
  void aResultThatSlowCleanupLeavesBehindIsSentApart(boolean restart) {
    cluster.stores = true;
    cluster.destroyTime = ofSeconds(20);
    cluster.start(1);
    Job job = cluster.submit(JobSpec.function("echo", new byte[7]).timeLimit(ofSeconds(5)));
    cluster.clock.advance(ofMillis(10));
    if (restart) {
      cluster.restartAgent("n1");
    }

    assertThat(cluster.await(job.result())).hasSize(7);
    assertThat(cluster.await(job.completion()).restarts()).isZero();
  }

  /** After 500 microseconds the order to terminate shares a turn with the result. */
  @ParameterizedTest(name = "stores: {0}, {1} microseconds after the start")
  @CsvSource({"false, 500", "false, 1500", "true, 500", "true, 1500"})
  void aCancelledJobsResultDoesNotWaitForSlowCleanup(boolean stores, int micros) {
    cluster.reliable = true;
    cluster.encodes = true;
    cluster.stores = stores;
    cluster.destroyTime = ofSeconds(20);
    cluster.start(1);
    cluster.loses = CountedCluster.Sent::isFromController;
    Job job = cluster.submit(JobSpec.function("echo", new byte[5000]));
    cluster.clock.advance(ZERO);
    cluster.await(cluster.scheduler.cancel(job.id()));
    cluster.clock.advance(ZERO);
    List<Runnable> orders =
        cluster.sent.stream()
            .map(each -> each.packet().withPeer(Address.CONTROLLER))
            .<Runnable>map(packet -> () -> cluster.receivers.get(NODE).receive(packet))
            .toList();
    assertThat(orders).as("to launch and to terminate").hasSize(2);
    cluster.loses = packet -> false;
    cluster.threadDelay = ofMillis(1);
    cluster.duringStart = () -> cluster.clock.schedule(ofNanos(micros * 1000L), orders.get(1));

    orders.get(0).run();
    cluster.clock.advance(ofMillis(50));

    assertThat(cluster.sent)
        .anyMatch(each -> !each.isFromController() && each.packet().bytes().length > 5000);
  }

  @Test
  void aShortStepTakesThreeMessagesForEachNode() {
    Step step = startStepOnFourNodes();

    assertThat(cluster.await(step.completion()).state()).isEqualTo(StepState.COMPLETED);
    cluster.clock.advance(ofSeconds(1));
    assertThat(cluster.sent).hasSize(3 * 4);
  }

  @Test
  void theConfirmationsOfAStepGoWithTheLaunchOfTheNext() {
    Step first = startStepOnFourNodes();
    cluster.await(first.completion());
    assertThat(cluster.sent).hasSize(2 * 4);

    cluster.await(
        cluster.scheduler.start(first.id().job(), StepSpec.command("wait", "5").nodes(4).build()));
    cluster.clock.advance(ofSeconds(1));
    assertThat(cluster.sent).hasSize(5 * 4);
  }

  /** The other nodes have sent their last heartbeats by then, so nothing else goes to them. */
  @ParameterizedTest(name = "width {0}, {1} is late")
  @CsvSource({"16, n1", "2, n1", "2, n2", "2, n3"})
  void anEndingJobWaitsForNoLingerWhenOneNodeReportsLate(int width, String node) {
    Job job = startJobOnThreeNodes(width);
    cluster.await(
        cluster.scheduler.start(job.id(), StepSpec.command("wait", "600000").nodes(3).build()));
    cluster.clock.advance(ofSeconds(15));
    Predicate<CountedCluster.Sent> isLate = each -> each.from().equals(Address.node(node));
    cluster.sent.clear();
    cluster.loses = isLate;
    cluster.await(cluster.scheduler.cancel(job.id()));
    cluster.clock.advance(ofMillis(1));

    cluster.loses = packet -> false;
    for (CountedCluster.Sent late : cluster.sent.stream().filter(isLate).toList()) {
      cluster.receivers.get(late.packet().peer()).receive(late.packet().withPeer(late.from()));
    }
    cluster.clock.advance(ofMillis(1));

    assertThat(job.completion()).isDone();
  }

  /** The order to terminate reaches n2 through n1, but its report has come directly. */
  @Test
  void anEndingJobWaitsForNoLingerAtANodeBehindARelay() {
    Job job = startJobOnThreeNodes(2);
    StepSpec spec = StepSpec.command("wait", "5").nodes(2).requireNodes("n[2-3]").build();
    cluster.await(cluster.await(cluster.scheduler.start(job.id(), spec)).completion());

    cluster.await(cluster.scheduler.cancel(job.id()));
    cluster.clock.advance(ofMillis(1));

    assertThat(job.completion()).isDone();
  }

  private Job startJobOnThreeNodes(int width) {
    cluster.config = ClusterConfig.builder().treeWidth(width).build();
    cluster.reliable = true;
    cluster.stores = true;
    cluster.start(3);
    Job job = cluster.submit(taking(600_000).nodes(3));
    cluster.clock.advance(ofSeconds(15));
    return job;
  }

  @Test
  void earlyReportsOfAStepAreStoredTogetherAndOnlyThenConfirmed() {
    Step step = startStepOnFourNodes();
    cluster.loses = packet -> packet.from().equals(NODE);
    cluster.clock.advance(ofMillis(1));
    long stored = cluster.controllerStore.bytes();
    cluster.sent.clear();

    cluster.clock.advance(ofMillis(15));
    assertThat(cluster.sent).hasSize(4).noneMatch(CountedCluster.Sent::isFromController);
    assertThat(cluster.controllerStore.bytes()).isEqualTo(stored);
    cluster.clock.advance(ofMillis(15));
    assertThat(cluster.sent).filteredOn(CountedCluster.Sent::isFromController).hasSize(3);

    cluster.restartController();
    cluster.loses = packet -> false;
    StepInfo ended = cluster.await(cluster.scheduler.find(step.id()).thenCompose(Step::completion));
    assertThat(ended.state()).isEqualTo(StepState.COMPLETED);
  }

  @Test
  void aNodeThatBeatsButConfirmsNoOrderIsDownOneTimeoutAfterItsFirstCopy() {
    cluster.start(1);
    cluster.loses = packet -> packet.isFromController() && isOrder(packet);
    cluster.submit(taking(1000));

    cluster.clock.advance(ClusterConfig.defaults().nodeTimeout().minusMillis(1));
    assertThat(cluster.await(cluster.scheduler.node("n1")).state()).isEqualTo(NodeState.MIXED);
    cluster.clock.advance(ofMillis(1));
    assertThat(cluster.await(cluster.scheduler.node("n1")).state()).isEqualTo(NodeState.DOWN);
  }

  /** Whether it is an order for one node, of type 5, or a batch. */
  private static boolean isOrder(CountedCluster.Sent sent) {
    return sent.packet().bytes()[1] == 5 || sent.frames() > 1;
  }

  private Step startStepOnFourNodes() {
    cluster.reliable = true;
    cluster.stores = true;
    cluster.start(4);
    Job job = cluster.submit(taking(600_000).nodes(4));
    cluster.clock.advance(ofSeconds(15));
    cluster.sent.clear();
    return cluster.await(
        cluster.scheduler.start(job.id(), StepSpec.command("wait", "5").nodes(4).build()));
  }

  @Test
  void aFunctionWhoseResultMayBeIncompleteDoesNotComplete() {
    cluster.start(1);
    Job job = cluster.submit(JobSpec.function("unended", new byte[7]).requeue(false));

    assertThat(cluster.await(job.completion()))
        .hasToString("Job 1 is NODE_FAIL: on n1, its function has ended, but its result was lost");
  }

  @Test
  void anAcknowledgementThatNoOrderCarriesComesWithThePulse() {
    cluster.reliable = true;
    cluster.start(1);
    cluster.run(taking(0));
    cluster.sent.clear();

    cluster.clock.advance(ofSeconds(250));

    assertThat(cluster.sent).as("two heartbeats and their pulses").hasSize(4);
  }

  @ParameterizedTest(name = "stores: {0}")
  @ValueSource(booleans = {false, true})
  void jobsShareTheirFrames(boolean stores) {
    cluster.stores = stores;
    cluster.encodes = true;
    cluster.start(1);

    cluster.threadDelay = ofMillis(1);

    Job array = cluster.submit(taking(1000).array(JobArray.parse("1-640")));

    assertThat(cluster.await(array.completion()).state()).isEqualTo(JobState.COMPLETED);
    assertThat(cluster.calls).hasSize(2 * 640);
    assertThat(cluster.sent.size()).as("packets for 640 jobs").isLessThan(640 / 4);
  }

  /** Each of the 64 CPUs ends a job every 64 ms, and no two in the same millisecond. */
  @ParameterizedTest(name = "stores: {0}")
  @ValueSource(booleans = {false, true})
  void stagedJobsShareTheirPackets(boolean stores) {
    cluster.reliable = true;
    cluster.encodes = true;
    cluster.stores = stores;
    cluster.start(1);
    for (int millis = 1; millis <= 64; millis++) {
      cluster.submit(taking(millis));
    }
    cluster.submit(taking(64).array(JobArray.parse("1-3000")));
    cluster.clock.advance(ofSeconds(1));
    cluster.sent.clear();
    cluster.started.clear();

    cluster.clock.advance(ofSeconds(1));

    assertThat(cluster.started).hasSize(1000);
    assertThat(cluster.sent.size()).as("a packet each way in each linger").isBetween(90, 100);
    assertThat(cluster.sent.stream().mapToInt(CountedCluster.Sent::frames).sum())
        .as("an order and a notice for each job, and an acknowledgement for each packet")
        .isBetween(2000, 2100);
  }

  /** The last 64 jobs find nothing staged, while their node's handovers are unanswered. */
  @ParameterizedTest(name = "stores: {0}")
  @ValueSource(booleans = {false, true})
  void aNodeThatRunsOutOfStagedJobsKeepsItsPlacesForOneLinger(boolean stores) {
    cluster.reliable = true;
    cluster.stores = stores;
    cluster.start(1);
    cluster.submit(taking(5).array(JobArray.parse("1-9000")));
    cluster.clock.advance(ofMillis(202));
    cluster.loses = CountedCluster.Sent::isFromController;
    for (int before = 0; before < cluster.started.size(); cluster.clock.advance(ofMillis(5))) {
      before = cluster.started.size();
    }

    assertThat(completed()).isEqualTo(cluster.started.size() - 64);
    cluster.clock.advance(ofMillis(20));
    assertThat(completed()).isEqualTo(cluster.started.size());
  }

  private long completed() {
    return cluster.await(cluster.scheduler.count(JobQuery.all().inState(JobState.COMPLETED)));
  }

  /** At any moment some of the node's containers are being destroyed, which is a brief wait. */
  @Test
  void aBusyNodesHeartbeatDoesNotLeadToAnother() {
    cluster.reliable = true;
    cluster.encodes = true;
    cluster.destroyTime = ofMillis(8);
    cluster.start(1);
    for (int millis = 1; millis <= 64; millis++) {
      cluster.submit(taking(millis));
    }
    cluster.submit(taking(56).array(JobArray.parse("1-3000")));
    cluster.clock.advance(ofSeconds(1));
    cluster.receivers.get(NODE).reachable(Address.CONTROLLER);
    cluster.clock.advance(ofMillis(100));
    cluster.sent.clear();

    cluster.clock.advance(ofSeconds(1));

    assertThat(cluster.sent.size()).as("packets for 1,000 jobs").isBetween(90, 100);
  }

  @Test
  void aTurnsLaunchesFitIntoPackets() {
    cluster.encodes = true;
    cluster.start(1);
    cluster.threadDelay = ofMillis(1);
    String large = "x".repeat(3 << 20);

    List<CompletableFuture<Job>> jobs =
        IntStream.range(0, 22)
            .mapToObj(
                job -> cluster.scheduler.submit(taking(0).environment("V", job + large).build()))
            .toList();

    jobs.forEach(job -> cluster.await(cluster.await(job).completion()));
    assertThat(cluster.bytesSent()).isGreaterThan(Packet.MAX_BYTES);
    assertThat(cluster.sent).allMatch(each -> each.packet().bytes().length <= Packet.MAX_BYTES);
  }

  @ParameterizedTest(name = "encoded: {0}")
  @ValueSource(booleans = {false, true})
  void aNodeSeesTheSameSpecsWhetherOrNotTheyWereEncoded(boolean encodes) {
    cluster.encodes = encodes;
    cluster.start(1);
    var spec = taking(0).environment("TOKEN", "secret").name("named");

    cluster.run(spec);

    var step = cluster.started.get(0);
    assertThat(step.spec().environment()).containsEntry("TOKEN", "secret");
    assertThat(step.spec().program() == spec.build().program())
        .as("passed as it is")
        .isEqualTo(!encodes);
    assertThat(step.job().spec().name()).isEqualTo("named");
    assertThat(step.job().spec().environment()).isEmpty();
    assertThat(step.job().spec().inheritsEnvironment()).isTrue();
    assertThat(step.job().spec().program().arguments()).isEmpty();
  }

  @ParameterizedTest(name = "packet {0}")
  @ValueSource(ints = {0, 1, 2, 3})
  void anyOnePacketMayBeLost(int lost) {
    cluster.start(1);
    AtomicInteger packets = new AtomicInteger();
    cluster.loses = packet -> packets.getAndIncrement() == lost;

    assertThat(cluster.run(taking(1000))).isLessThanOrEqualTo(ofMillis(1500));
    cluster.clock.advance(ofSeconds(5));

    assertThat(cluster.calls).containsExactly("start", "destroy");
    cluster.sent.clear();
    cluster.clock.advance(ofSeconds(30));
    assertThat(cluster.sent).as("nothing is still being repeated").isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"refused, 1500", "reconnected, 1000", "silent, 101000"})
  void anEndThatAReliableTransportLosesIsRepeated(String how, int heardWithinMillis) {
    cluster.reliable = true;
    cluster.start(1);
    Job job = cluster.submit(taking(1000));
    cluster.clock.advance(ofMillis(500));
    cluster.refuses = packet -> how.equals("refused");
    cluster.loses = packet -> true;
    cluster.clock.advance(ofMillis(500));
    assertThat(job.completion()).isNotDone();

    cluster.refuses = packet -> false;
    cluster.loses = packet -> false;
    if (how.equals("reconnected")) {
      cluster.receivers.get(NODE).reachable(Address.CONTROLLER);
    }
    cluster.clock.advance(ofMillis(heardWithinMillis - 1000));

    assertThat(job.completion())
        .isCompletedWithValueMatching(info -> info.state() == JobState.COMPLETED);
  }

  @Test
  void anEndThatTheControllerDropsWhileItsStoreFailsIsRepeated() {
    cluster.reliable = true;
    cluster.stores = true;
    cluster.start(1);
    Job job = cluster.submit(taking(5000));
    cluster.clock.advance(ofSeconds(1));
    cluster.controllerStore.failure = new IOException("the disk is full");
    cluster.clock.advance(ofSeconds(10));

    cluster.controllerStore.failure = null;
    cluster.clock.advance(ofSeconds(2));

    assertThat(job.completion())
        .isCompletedWithValueMatching(info -> info.state() == JobState.COMPLETED);
  }

  @ParameterizedTest
  @ValueSource(strings = {"controller", "agent"})
  void anEndThatWasNotHeardSurvivesARestart(String of) {
    cluster.reliable = true;
    cluster.stores = true;
    cluster.start(1);
    cluster.loses = packet -> !packet.isFromController();
    Job job = cluster.submit(taking(0));
    cluster.clock.advance(ofMillis(1));
    cluster.loses = packet -> false;

    if (of.equals("agent")) {
      cluster.restartAgent("n1");
    } else {
      cluster.restartController();
    }
    cluster.clock.advance(ofSeconds(1));

    assertThat(cluster.await(cluster.scheduler.job(job.id())).state())
        .isEqualTo(JobState.COMPLETED);
    assertThat(cluster.calls).containsExactly("start", "destroy");
  }

  @Test
  void aLateRepeatOfTheLaunchRunsNothing() {
    cluster.stores = true;
    cluster.start(1);
    cluster.run(taking(0));
    Packet launch = cluster.sent.get(0).packet().withPeer(Address.CONTROLLER);

    for (Runnable meanwhile :
        List.<Runnable>of(
            () -> {},
            () -> cluster.clock.advance(ofMinutes(5)),
            () -> cluster.restartAgent("n1"))) {
      meanwhile.run();
      cluster.receivers.get(NODE).receive(launch);
      cluster.clock.advance(ofSeconds(1));
    }

    assertThat(cluster.calls).containsExactly("start", "destroy");
  }

  @Test
  void aStepWhoseLaunchCrossesTheJobsEndNeverRuns() {
    cluster.start(1);
    Job job = cluster.submit(taking(1000));
    cluster.clock.advance(ofMillis(500));
    cluster.loses = packet -> !packet.isFromController();
    cluster.clock.advance(ofMillis(501));

    Step late =
        cluster.await(cluster.scheduler.start(job.id(), StepSpec.command("wait", "0").build()));
    cluster.clock.advance(ZERO);
    cluster.loses = packet -> false;

    assertThat(cluster.await(job.completion()).state()).isEqualTo(JobState.COMPLETED);
    assertThat(cluster.await(late.completion()).state()).isEqualTo(StepState.CANCELLED);
    assertThat(cluster.calls).containsExactly("start", "destroy");
  }

  @Test
  void slowCleanupDoesNotHideTheResultFromTheTimeLimit() {
    cluster.destroyTime = ofSeconds(20);
    cluster.start(1);

    assertThat(cluster.run(taking(1000).timeLimit(ofSeconds(2)))).isEqualTo(ofSeconds(21));
  }

  @ParameterizedTest(name = "{0} frames")
  @CsvSource({"32768, has no version and type", "32769, 32769 is not from 1 to 32768"})
  void aBatchOfUnreadableFramesIsLoggedOnce(int count, String cause) {
    cluster.start(1);
    byte[] start = {
      2, 30, 16, (byte) (count | 0x80), (byte) (count >> 7 | 0x80), (byte) (count >> 14)
    };
    Packet batch = Packet.of(NODE, Packet.Lane.CONTROL, Arrays.copyOf(start, start.length + count));

    List<String> warnings =
        LoggedErrors.warningsOf(
            () -> {
              cluster.receivers.get(Address.CONTROLLER).receive(batch);
              cluster.run(taking(0));
            });

    assertThat(warnings).singleElement().asString().contains("n1", cause);
  }

  @ParameterizedTest(name = "version {0}")
  @CsvSource({"1, it to this release, 3", "3, this end to its release, 0"})
  void aPeerOfAnotherVersionIsRefusedByName(byte version, String advice, int answers) {
    cluster.start(1);
    cluster.loses = packet -> true;
    Packet heartbeat = Packet.of(NODE, Packet.Lane.CONTROL, new byte[] {version, 16, 0});

    List<String> warnings =
        LoggedErrors.warningsOf(
            () -> {
              for (int repeat = 0; repeat < 3; repeat++) {
                cluster.receivers.get(Address.CONTROLLER).receive(heartbeat);
                cluster.clock.advance(ZERO);
              }
            });

    assertThat(warnings)
        .singleElement()
        .asString()
        .contains("n1", "speaks version " + version, "Upgrade " + advice);
    assertThat(cluster.sent).hasSize(answers).allMatch(answer -> answer.packet().bytes()[0] == 2);
  }
}
