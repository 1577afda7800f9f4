package dev.muster.sim;

import static dev.muster.api.SchedulerException.Code.INPUT_LOST;
import static dev.muster.api.SchedulerException.Code.OUTPUT_LOST;
import static dev.muster.sim.SimulatedTask.task;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.AgentScheduler;
import dev.muster.api.Allocation;
import dev.muster.api.Channel;
import dev.muster.api.ExitStatus;
import dev.muster.api.Job;
import dev.muster.api.Redirect;
import dev.muster.api.SchedulerException;
import dev.muster.api.Step;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.api.TaskInput;
import dev.muster.api.TerminalSize;
import java.io.ByteArrayOutputStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Streams whose agents restart, at either end. */
class StreamResumeTest extends ClusterStory {
  private final Map<Channel, Map<Integer, ByteArrayOutputStream>> heard = new TreeMap<>();

  @BeforeEach
  void tasksOutliveTheirAgents() {
    parts.agentStores();
    config.streamWindow(4096);
  }

  private static byte[] noise(int seed, int length) {
    byte[] bytes = new byte[length];
    new Random(seed).nextBytes(bytes);
    return bytes;
  }

  private Step stream(Job job, StepSpec.Builder spec) {
    return launch(job, spec.output(Redirect.stream()));
  }

  private ByteArrayOutputStream heard(Channel channel, int rank) {
    return heard
        .computeIfAbsent(channel, first -> new TreeMap<>())
        .computeIfAbsent(rank, first -> new ByteArrayOutputStream());
  }

  private CompletableFuture<Void> readOnFrom(String node, Step step) {
    Map<Channel, Map<Integer, Long>> had = new TreeMap<>();
    heard.forEach(
        (channel, ranks) ->
            ranks.forEach(
                (rank, bytes) ->
                    had.computeIfAbsent(channel, first -> new TreeMap<>())
                        .put(rank, (long) bytes.size())));
    return cluster
        .node(node)
        .scheduler()
        .resumeOutput(
            step.id(),
            had,
            chunk -> {
              assertThat(chunk.offset()).isEqualTo(heard(chunk.channel(), chunk.rank()).size());
              heard(chunk.channel(), chunk.rank()).writeBytes(chunk.bytes());
            });
  }

  static IntStream seeds() {
    return IntStream.range(0, 40);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void everyByteArrivesOnceWhicheverEndRestarts(int seed) {
    Random random = new Random(seed);
    parts.program(
        "talk",
        (step, rank) -> {
          SimulatedTask talk = task();
          byte[] all = noise(rank, 60_000);
          for (int from = 0; from < all.length; from += 2000) {
            byte[] part = Arrays.copyOfRange(all, from, from + 2000);
            talk =
                talk.write(Channel.STDOUT, part)
                    .write(Channel.STDERR, part)
                    .sleep(ofMillis(10 + rank));
          }
          return talk.exit(rank);
        });
    start("node[1-2]", 2);
    Step step = stream(allocate(2), StepSpec.command("talk").tasks(4));
    cluster.network().lose(seed % 2 * 0.1).repeat(0.1).straggle(0.1, ofSeconds(1));
    cluster.network().delay(Duration.ZERO, ofMillis(5));

    CompletableFuture<Void> reading = readOnFrom("node1", step);
    for (int restart = 0; restart < 12 && !reading.isDone(); restart++) {
      advance(ofMillis(random.nextInt(random.nextBoolean() ? 20 : 1500)));
      if (random.nextBoolean()) {
        cluster.node("node2").restartAgent();
      } else {
        cluster.node("node1").restartAgent();
        reading = readOnFrom("node1", step);
      }
    }

    await(reading);
    assertThat(end(step).exitStatus()).contains(ExitStatus.exited(3));
    for (int rank = 0; rank < 4; rank++) {
      assertThat(heard(Channel.STDOUT, rank).toByteArray()).isEqualTo(noise(rank, 60_000));
      assertThat(heard(Channel.STDERR, rank).toByteArray()).isEqualTo(noise(rank, 60_000));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 3, 5, 8, 2000})
  void outputThatWasClaimedWithItsStartOutlastsTheController(int restartAfterMillis) {
    parts.store(new MemoryStore());
    parts.program(
        "talk",
        (step, rank) ->
            rank == 0 ? task() : task().sleep(ofSeconds(5)).write(Channel.STDOUT, noise(1, 9000)));
    start("node[1-2]", 1);
    Job job = allocate(2);
    AgentScheduler agent = cluster.node("node1").scheduler();
    await(agent.job(job.id()));
    cluster.network().delay(ofMillis(2), ofMillis(2));
    StepSpec spec = StepSpec.command("talk").tasks(2).key("k").output(Redirect.stream()).build();
    CompletableFuture<Step> step = agent.startForReading(job.id(), spec);
    ByteArrayOutputStream all = new ByteArrayOutputStream();
    CompletableFuture<Void> reading =
        step.thenCompose(s -> agent.resumeOutput(s, Map.of(), c -> all.writeBytes(c.bytes())));

    advance(ofMillis(restartAfterMillis));
    restartControllerAfter(ofSeconds(1));

    await(reading);
    assertThat(all.toByteArray()).isEqualTo(noise(1, 9000));
    assertThat(end(await(step)).state()).isEqualTo(StepState.COMPLETED);
    assertThat(await(scheduler.job(job.id())).steps()).hasSize(1);
  }

  @ParameterizedTest(name = "its reader comes after {0} ms")
  @ValueSource(ints = {0, 50})
  void outputThatWasClaimedWithItsStartWaitsForNoRepeat(int millis) {
    parts.program(
        "talk", (step, rank) -> task().write(Channel.STDOUT, noise(1, 99)).sleep(ofSeconds(5)));
    start("node[1-2]", 1);
    AgentScheduler agent = cluster.node("node1").scheduler();
    StepSpec spec = StepSpec.command("talk").tasks(2).key("k").output(Redirect.stream()).build();
    ByteArrayOutputStream all = new ByteArrayOutputStream();
    Step step = await(agent.startForReading(allocate(2).id(), spec));
    advance(ofMillis(millis));

    CompletableFuture<Void> reading =
        agent.resumeOutput(step, Map.of(), chunk -> all.writeBytes(chunk.bytes()));

    advance(ofMillis(50));
    assertThat(all.size()).isEqualTo(2 * 99);
    await(reading);
    assertThat(all.size()).isEqualTo(2 * 99);
  }

  @Test
  void aStepThatWasStartedForReadingAndNeverRunsHasAnEndButNoOutput() {
    start("node1", 1);
    Job job = allocate(1);
    launch(job, endlessStep());
    AgentScheduler agent = cluster.node("node1").scheduler();
    Step step =
        await(
            agent.startForReading(
                job.id(), endlessStep().key("k").output(Redirect.stream()).build()));

    await(scheduler.cancel(step.id()));

    assertThat(end(step).state()).isEqualTo(StepState.CANCELLED);
    assertRefused(agent.resumeOutput(step, Map.of(), c -> {}), SchedulerException.Code.NO_RESULT);
  }

  @Test
  void theUnreadOutputOfAnEndedStepOutlivesItsAgent() {
    start("node1", 1);
    Step step = stream(allocate(1), StepSpec.command("echo", "last words"));
    end(step);
    advance(ofSeconds(1));

    cluster.node("node1").restartAgent(ofSeconds(5));

    assertThat(await(scheduler.readOutput(step.id()))).asString(UTF_8).isEqualTo("last words\n");
    advance(MOMENT);
    assertThat(seen(Observation.Kind.CONTAINER_DESTROYED)).hasSize(1);
  }

  @Test
  void unreadOutputKeepsNoJobOnItsNodeAndItsLossIsTold() {
    start("node1", 1);
    Allocation job = allocate(1);
    Step step = stream(job, StepSpec.command("echo", "last words"));
    end(step);

    job.close();
    end(job);
    assertThat(now()).isLessThan(ofSeconds(1));
    cluster.node("node1").restartAgent();

    assertRefused(scheduler.readOutput(step.id()), OUTPUT_LOST).withMessageContaining("11 bytes");
  }

  @Test
  void aContainerWhoseOutputNobodyReadsGoesWithItsRetention() {
    start("node1", 1);
    end(stream(allocate(1), StepSpec.command("echo", "unread")));

    advance(ofMinutes(5).plus(MOMENT));

    assertThat(seen(Observation.Kind.CONTAINER_DESTROYED)).hasSize(1);
  }

  @Test
  void inputGoesOnAfterARestartWithNothingOnItsWay() {
    start("node1", 1);
    Step step = stream(allocate(1), StepSpec.command("cat").input(Redirect.stream()));
    CompletableFuture<byte[]> output = scheduler.readOutput(step.id());
    TaskInput input = await(scheduler.input(step.id()));
    await(input.write("before ".getBytes(UTF_8)));
    advance(MOMENT);

    cluster.node("node1").restartAgent();
    advance(ofSeconds(2));
    await(input.write("after".getBytes(UTF_8)));
    input.close();

    await(input.delivery());
    assertThat(await(output)).asString(UTF_8).isEqualTo("before after");
  }

  @Test
  void aTerminalLosesOnlyTheKeysThatWereOnTheirWayAndKeepsItsSize() {
    start("node[1-2]", 1);
    Step step = stream(allocate(2), StepSpec.command("cat").terminal(TerminalSize.of(80, 24)));
    CompletableFuture<byte[]> output = scheduler.readOutput(step.id());
    TaskInput input = await(scheduler.input(step.id()));
    await(input.write("before ".getBytes(UTF_8)));
    advance(MOMENT);

    cluster.node("node1").restartAgent(ofSeconds(5));
    await(input.write("in doubt".getBytes(UTF_8)));
    await(input.resize(TerminalSize.of(40_000, 50)));
    advance(ofSeconds(10));
    await(input.write("after".getBytes(UTF_8)));
    input.close();

    assertRefused(input.delivery(), INPUT_LOST).withMessageContaining("typed");
    assertThat(await(output)).asString(UTF_8).isEqualTo("before 40000x50\nafter");
  }

  @Test
  void inputThatMayHaveBeenLostEndsThereAndSaysSo() {
    start("node1", 1);
    Step step = stream(allocate(1), StepSpec.command("cat").input(Redirect.stream()));
    CompletableFuture<byte[]> output = scheduler.readOutput(step.id());
    TaskInput input = await(scheduler.input(step.id()));
    await(input.write("before ".getBytes(UTF_8)));
    advance(MOMENT);

    cluster.node("node1").restartAgent(ofSeconds(5));
    await(input.write("in doubt".getBytes(UTF_8)));

    assertRefused(input.delivery(), INPUT_LOST).withMessageContaining("node1");
    assertThat(await(output)).asString(UTF_8).isEqualTo("before ");
  }
}
