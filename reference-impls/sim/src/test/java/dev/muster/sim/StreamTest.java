package dev.muster.sim;

import static dev.muster.api.SchedulerException.Code.OUTPUT_LOST;
import static dev.muster.sim.SimulatedTask.task;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.Allocation;
import dev.muster.api.Channel;
import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.Redirect;
import dev.muster.api.SchedulerException;
import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.api.TaskInput;
import dev.muster.api.Wait;
import java.io.ByteArrayOutputStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StreamTest extends ClusterStory {
  private static final int WINDOW = 4096;

  private static byte[] noise(int seed, int length) {
    byte[] bytes = new byte[length];
    new Random(seed).nextBytes(bytes);
    return bytes;
  }

  private static StepSpec.Builder streamed(String command, String... arguments) {
    return StepSpec.command(command, arguments).output(Redirect.stream());
  }

  /** All that a step writes, by rank and channel, as in {@code 0 STDOUT}. */
  private CompletableFuture<Map<String, ByteArrayOutputStream>> read(Step step) {
    Map<String, ByteArrayOutputStream> heard = new TreeMap<>();
    return scheduler
        .output(
            step.id(),
            chunk ->
                heard
                    .computeIfAbsent(
                        chunk.rank() + " " + chunk.channel(), key -> new ByteArrayOutputStream())
                    .writeBytes(chunk.bytes()))
        .thenApply(done -> heard);
  }

  @ParameterizedTest
  @ValueSource(doubles = {0, 0.25})
  void everyByteOfEveryTaskArrivesOnceAndInOrder(double faults) {
    config.streamWindow(WINDOW);
    parts.program(
        "talk",
        (step, rank) ->
            task()
                .write(Channel.STDOUT, noise(rank, 200_000))
                .write(Channel.STDERR, noise(-rank - 1, 100)));
    start("node[1-3]", 2);
    cluster.network().lose(faults).repeat(faults).delay(Duration.ZERO, ofMillis(20));
    Map<String, ByteArrayOutputStream> heard =
        await(read(launch(allocate(3), streamed("talk").tasks(6))));
    assertThat(heard).hasSize(12);
    for (int rank = 0; rank < 6; rank++) {
      assertThat(heard.get(rank + " STDOUT").toByteArray()).isEqualTo(noise(rank, 200_000));
      assertThat(heard.get(rank + " STDERR").toByteArray()).isEqualTo(noise(-rank - 1, 100));
    }
  }

  @Test
  void aTaskThatNobodyReadsBlocksAndSaysSo() {
    config.streamWindow(WINDOW);
    parts.program("flood", task().write(Channel.STDOUT, noise(1, 1 << 20)));
    start("node1", 1);
    Step step = launch(allocate(1), streamed("flood"));
    advance(ofMinutes(30));
    assertThat(seen(Observation.Kind.TASK_EXITED)).isEmpty();
    assertThat(await(scheduler.why(step.id())).waits())
        .extracting(Wait::kind)
        .contains(Wait.Kind.OUTPUT);
    assertThat(await(scheduler.readOutput(step.id()))).isEqualTo(noise(1, 1 << 20));
    assertThat(end(step).state()).isEqualTo(StepState.COMPLETED);
    assertNow(ofMinutes(30));
  }

  @Test
  void aTaskThatIsBlockedOnItsOutputCanBeCancelled() {
    config.streamWindow(WINDOW);
    parts.program("flood", task().write(Channel.STDOUT, noise(1, 1 << 20)));
    start("node1", 1);
    Job job = submit(JobSpec.command("flood").output(Redirect.stream()));
    cancel(job);
    end(job);
    assertThat(now()).isLessThan(ofSeconds(5));
    assertIdle("node1");
  }

  @Test
  void outputCanBeReadOnceUntilItsRetentionEnds() {
    start("node1", 1);
    Allocation job = allocate(1);
    StepId early = run(job, streamed("echo", "early")).id();
    StepId late = run(job, streamed("echo", "late")).id();
    job.close();
    advance(ofSeconds(290));
    assertThat(await(scheduler.readOutput(early))).asString(UTF_8).isEqualTo("early\n");
    assertThatThrownBy(() -> await(scheduler.readOutput(early)))
        .isInstanceOf(SchedulerException.class);
    advance(ofSeconds(20));
    assertRefused(scheduler.readOutput(late), OUTPUT_LOST);
  }

  @Test
  void aReaderMayComeWhileTheJobIsStillInTheQueue() {
    start("node1", 1);
    submit(sleep(600));
    Job job = submit(JobSpec.command("echo", "hello").output(Redirect.stream()));
    assertThat(await(scheduler.readOutput(StepId.batch(job.id()))))
        .asString(UTF_8)
        .isEqualTo("hello\n");
  }

  @Test
  void aReaderOfAJobThatNeverRunsIsNotLeftWaiting() {
    start("node1", 1);
    Job job = submit(JobSpec.command("echo", "hello").output(Redirect.stream()).held(true));
    CompletableFuture<byte[]> output = scheduler.readOutput(StepId.batch(job.id()));
    cancel(job);
    assertThat(output).isDone();
  }

  @Test
  void aFunctionsResultIsItsStandardOutputAlone() {
    parts.program("render", task().write(Channel.STDERR, noise(1, 10)).print("frame"));
    start("node1", 1);
    assertThat(
            await(
                scheduler.readOutput(
                    StepId.batch(submit(JobSpec.function("render", new byte[0])).id()))))
        .asString(UTF_8)
        .isEqualTo("frame");
  }

  @Test
  void aReaderThatThrowsFailsItsFutureAndFreesTheTask() {
    config.streamWindow(WINDOW);
    parts.program("flood", task().write(Channel.STDOUT, noise(1, 1 << 20)));
    start("node1", 1);
    Step step = launch(allocate(1), streamed("flood"));
    assertThatThrownBy(
            () ->
                await(
                    scheduler.output(
                        step.id(),
                        chunk -> {
                          throw new IllegalStateException("broken pipe");
                        })))
        .hasMessageContaining("broken pipe");
    assertThat(end(step).state()).isEqualTo(StepState.COMPLETED);
  }

  @Test
  void aReaderIsToldWhenANodeDiesWithItsOutput() {
    parts.program("talk", task().print("begun").hang());
    start("node[1-2]", 1);
    Step step = launch(allocate(2), streamed("talk"));
    cluster.node("node2").crash();
    assertRefused(read(step), OUTPUT_LOST).withMessageContaining("node2");
  }

  @ParameterizedTest
  @ValueSource(doubles = {0, 0.25})
  void everyTaskGetsTheWholeInput(double faults) {
    config.streamWindow(WINDOW);
    start("node[1-2]", 2);
    cluster.network().lose(faults).repeat(faults).delay(Duration.ZERO, ofMillis(20));
    Step step = launch(allocate(2), streamed("cat").tasks(4).input(Redirect.stream()));
    var heard = read(step);
    byte[] bytes = noise(7, 300_000);
    try (TaskInput input = await(scheduler.input(step.id()))) {
      for (int from = 0; from < bytes.length; from += 100_000) {
        assertThat(await(input.write(Arrays.copyOfRange(bytes, from, from + 100_000)))).isTrue();
      }
    }
    assertThat(await(heard).values())
        .hasSize(4)
        .allSatisfy(copy -> assertThat(copy.toByteArray()).isEqualTo(bytes));
  }

  @Test
  void inputMayGoToOneRankAndIsOpenedOnce() {
    start("node[1-2]", 2);
    Step step = launch(allocate(2), streamed("cat").tasks(4).input(Redirect.stream()).inputRank(3));
    try (TaskInput input = await(scheduler.input(step.id()))) {
      await(input.write("only you".getBytes(UTF_8)));
    }
    assertThatThrownBy(() -> await(scheduler.input(step.id())))
        .isInstanceOf(SchedulerException.class);
    assertThat(await(read(step))).containsOnlyKeys("3 STDOUT");
  }

  @Test
  void aWriterIsHeldBackByATaskThatDoesNotReadAndToldWhenItHasEnded() {
    config.streamWindow(WINDOW);
    start("node1", 1);
    Step step = launch(allocate(1), sleepStep(60).input(Redirect.stream()));
    TaskInput input = await(scheduler.input(step.id()));
    int accepted = 0;
    while (await(input.write(noise(1, 100_000))) && now().compareTo(ofSeconds(60)) < 0) {
      assertThat(++accepted).isLessThan(20);
    }
    assertThat(now()).isBetween(ofSeconds(60), ofSeconds(61));
    end(step);
    assertThat(await(input.write(noise(1, 1)))).isFalse();
  }

  @Test
  void aStepThatStreamsNoInputHasNoneToOpen() {
    start("node1", 1);
    Step step = launch(allocate(1), endlessStep());
    assertThatThrownBy(() -> await(scheduler.input(step.id())))
        .isInstanceOf(SchedulerException.class);
  }
}
