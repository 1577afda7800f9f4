package dev.muster.local;

import static dev.muster.local.Machine.await;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Channel;
import dev.muster.api.ExitStatus;
import dev.muster.api.Redirect;
import dev.muster.api.Signal;
import dev.muster.api.StepSpec;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.StartException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FunctionTrackerTest {
  private static final byte[] NOTHING = {};

  private FunctionTracker tracker;

  private static StepSpec.Builder call() {
    return StepSpec.function("f", "input".getBytes(UTF_8));
  }

  private Tasks start(StepSpec.Builder spec, TaskFunction function) {
    tracker = FunctionTracker.of(Map.of("f", function));
    return new Tasks(spec).startOn(tracker);
  }

  @AfterEach
  void close() {
    tracker.close();
    assertThat(Machine.threads()).isEmpty();
  }

  @Test
  void eachTaskGetsItsInputRankStepAndEnvironment() {
    Tasks tasks =
        start(
            call().tasks(2).environment("COLOUR", "red"),
            call ->
                List.of(
                        new String(call.input(), UTF_8),
                        call.rank(),
                        call.step().id(),
                        call.environment().get("COLOUR"),
                        call.environment().containsKey("PATH"))
                    .toString()
                    .getBytes(UTF_8));
    assertThat(tasks.finish().text(1, Channel.STDOUT)).isEqualTo("[input, 1, 42.0, red, true]");
    assertThat(tasks.status()).isEqualTo(ExitStatus.SUCCESS);
  }

  @Test
  void theLastTaskSaysThatNothingIsLeft() {
    assertThat(start(call().tasks(3), FunctionCall::input).finish().saidEmpty).isTrue();
  }

  @Test
  void resultsShareAFileThatIsEmptiedOnce(@TempDir Path dir) throws IOException {
    Path file = Files.writeString(dir.resolve("out"), "stale");
    StepSpec.Builder spec = call().tasks(3).directory(dir.toString());
    start(spec.output(Redirect.file("out")), FunctionCall::input).finish();
    assertThat(file).hasContent("input".repeat(3));
    new Tasks(spec.output(Redirect.append("out"))).startOn(tracker).finish();
    assertThat(file).hasContent("input".repeat(6));
    assertThat(new Tasks(spec.output(Redirect.file("out/x"))).refusalBy(tracker))
        .hasMessageContainingAll("out/x", "Not a directory");
  }

  @Test
  void whateverIsThrownBecomesTheReason() {
    Tasks tasks =
        start(
            call().tasks(3),
            call ->
                switch (call.rank()) {
                  case 0 -> throw new IOException("no texture");
                  case 1 -> throw new StackOverflowError();
                  default -> null;
                });
    assertThat(tasks.finish().failures)
        .containsExactlyInAnyOrder(
            "java.io.IOException: no texture",
            "java.lang.StackOverflowError",
            "java.lang.NullPointerException: the function returned null");
    assertThat(tasks.status()).isEqualTo(ExitStatus.exited(1));
  }

  @Test
  void anUnknownFunctionIsNotFound() {
    tracker = FunctionTracker.of(Map.of());
    StartException refusal = new Tasks(call()).refusalBy(tracker);
    assertThat(refusal).hasMessage("no function is registered as f");
    assertThat(refusal.exitStatus().code()).isEqualTo(127);
  }

  @ParameterizedTest
  @ValueSource(strings = {"TERM", "INT", "HUP", "KILL"})
  void aFatalSignalInterruptsAndBecomesTheStatus(String name) throws Exception {
    CountDownLatch running = new CountDownLatch(1);
    Tasks tasks =
        start(
            call(),
            call -> {
              running.countDown();
              new CountDownLatch(1).await();
              return NOTHING;
            });
    running.await();
    await(tasks.container.signal(Signal.parse(name)));
    assertThat(tasks.finish().status()).isEqualTo(ExitStatus.signalled(Signal.parse(name)));
    assertThat(tasks.failures).isEmpty();
  }

  @Test
  void otherSignalsDoNothing() {
    Semaphore gate = new Semaphore(0);
    Tasks tasks =
        start(
            call(),
            call -> {
              gate.acquire();
              return NOTHING;
            });
    await(tasks.container.signal(Signal.CONT));
    await(tasks.container.signal(Signal.USR1));
    gate.release();
    assertThat(tasks.finish().status()).isEqualTo(ExitStatus.SUCCESS);
  }

  @Test
  void aFunctionThatIgnoresInterruptionStaysInItsContainer() throws Exception {
    Semaphore gate = new Semaphore(0);
    Tasks tasks =
        start(
            call(),
            call -> {
              gate.acquireUninterruptibly();
              return NOTHING;
            });
    Machine.eventually("it waits", gate::hasQueuedThreads);
    await(tasks.container.signal(Signal.KILL));
    ProcessInfo stuck = await(tasks.container.inspect()).get(0);
    assertThat(stuck.command()).isEqualTo("function:f task 0");
    assertThat(stuck.details()).anyMatch(frame -> frame.contains("acquireUninterruptibly"));
    assertThat(tasks.container.awaitEmpty().toCompletableFuture()).isNotDone();
    gate.release();
    assertThat(tasks.finish().status()).isEqualTo(ExitStatus.signalled(Signal.KILL));
    assertThat(await(tasks.container.inspect())).isEmpty();
  }

  @Test
  void aLateSignalNeverReachesTheThreadsNextTask() throws Exception {
    Semaphore running = new Semaphore(0);
    Semaphore gate = new Semaphore(0);
    Set<Thread> used = ConcurrentHashMap.newKeySet();
    tracker =
        FunctionTracker.of(
            Map.of(
                "f",
                call -> {
                  used.add(Thread.currentThread());
                  running.release();
                  gate.acquire();
                  return NOTHING;
                }));
    List<Container> ended = new ArrayList<>();
    for (int i = 0; i < 200; i++) {
      Tasks tasks = new Tasks(call()).startOn(tracker);
      running.acquire();
      ended.forEach(container -> await(container.signal(Signal.KILL)));
      gate.release();
      assertThat(tasks.finish().status()).isEqualTo(ExitStatus.SUCCESS);
      ended.add(tasks.container);
    }
    assertThat(used).hasSizeLessThan(100);
  }

  @Test
  void closingKillsWhatStillRunsAndRefusesMore() {
    Tasks tasks =
        start(
            call(),
            call -> {
              new CountDownLatch(1).await();
              return NOTHING;
            });
    tracker.close();
    assertThat(tasks.exit(0)).isCompletedWithValue(ExitStatus.signalled(Signal.KILL));
    assertThat(new Tasks(call()).refusalBy(tracker)).hasMessageContaining("closed");
  }
}
