package dev.muster.core.shared.loop;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.spi.Address;
import dev.muster.api.spi.Clock;
import dev.muster.api.spi.Packet;
import dev.muster.api.spi.Transport;
import dev.muster.core.shared.wire.Frame;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The order in which the outside hears of one turn. */
class AnswerOrderTest implements Clock, Transport {
  private final List<String> heard = new ArrayList<>();
  private final Loop loop = new Loop("A loop", this, Runnable::run);
  private final Machine machine =
      new Machine(loop, this, Runnable::run, Runnable::run, Runnable::run);

  @Test
  void aTurnsFirstAnswerWaitsOnlyForTheFramesBeforeIt() {
    loop.post(
        () -> {
          answer("first");
          heard.add("work");
          sendFrame();
          answer("second");
        });

    assertThat(heard).containsExactly("first", "work", "packet", "second");
  }

  @Test
  void furtherAnswersOfATurnFollowAtItsEndAndInOrder() {
    List<String> names = IntStream.range(0, 40).mapToObj(Integer::toString).toList();
    Queue<Runnable> tasks = new ArrayDeque<>();
    Loop own = new Loop("A loop", this, Runnable::run);
    Machine queuing = new Machine(own, this, Runnable::run, tasks::add, Runnable::run);
    own.post(() -> names.forEach(name -> queuing.complete(then(() -> heard.add(name)))));

    assertThat(runAll(tasks)).isLessThan(names.size() / 4);
    assertThat(heard).isEqualTo(names);
  }

  @Test
  void anExecutorThatRunsTasksOnTheCallersThreadLosesNoAnswer() {
    List<String> names = IntStream.range(0, 40).mapToObj(Integer::toString).toList();

    loop.post(() -> names.forEach(this::answer));

    assertThat(heard).isEqualTo(names);
  }

  @Test
  void codeThatBlocksOnOneAnswerHoldsUpNoOther() {
    Queue<Runnable> tasks = new ArrayDeque<>();
    Loop own = new Loop("A loop", this, Runnable::run);
    Machine queuing = new Machine(own, this, Runnable::run, tasks::add, Runnable::run);
    Runnable blocks =
        () -> {
          runAll(tasks); // Meanwhile the executor's other threads go on.
          heard.add("unblocked");
        };
    own.post(
        () -> {
          queuing.complete(then(() -> heard.add("first")));
          queuing.complete(then(blocks));
          queuing.complete(then(() -> heard.add("third")));
        });
    runAll(tasks);

    assertThat(heard).containsExactly("first", "third", "unblocked");
  }

  @Test
  void anAnswerOutlastsAFaultLaterInItsTurn() {
    loop.onFault(fault -> machine.cleanUp());

    loop.post(
        () -> {
          sendFrame();
          answer("answer");
          loop.defer(
              () -> {
                throw new IllegalStateException("a planted bug");
              });
        });

    assertThat(heard).containsExactly("answer");
  }

  @Test
  void anUrgentResultGoesAheadOfABacklogAndItsFramesDoNotWaitForThat() {
    loop.post(
        () -> {
          loop.post(() -> heard.add("earlier"));
          machine.storeCalls().callUrgently(Plugins.blocking(() -> {}), stored -> sendFrame());
          loop.post(() -> heard.add("later"));
        });

    assertThat(heard).containsExactly("packet", "earlier", "later");
  }

  private void answer(String text) {
    CompletableFuture<String> future = new CompletableFuture<>();
    var unused = future.thenAccept(heard::add);
    machine.complete(future, text);
  }

  private void sendFrame() {
    machine.send(Address.CONTROLLER, Frame.of(new byte[] {2, 1}));
  }

  @Override
  public boolean send(Packet packet) {
    return heard.add("packet");
  }

  @Override
  public void open(Receiver receiver) {}

  @Override
  public void close() {}

  @Override
  public Duration monotonic() {
    return Duration.ZERO;
  }

  @Override
  public Instant wall() {
    return Instant.EPOCH;
  }

  @Override
  public Alarm schedule(Duration delay, Runnable action) {
    return () -> {};
  }

  private static CompletableFuture<Void> then(Runnable action) {
    CompletableFuture<Void> future = new CompletableFuture<>();
    var unused = future.thenRun(action);
    return future;
  }

  /** Returns how many there were. */
  private static int runAll(Queue<Runnable> tasks) {
    int count = 0;
    for (Runnable task; (task = tasks.poll()) != null; count++) {
      task.run();
    }
    return count;
  }
}
