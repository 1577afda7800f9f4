package dev.muster.local.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.process.threads.Pool;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class AdaptiveExecutorTest {
  private final AdaptiveExecutor workers = new AdaptiveExecutor("test");

  @AfterEach
  void close() {
    workers.close();
  }

  @Test
  void everyTaskRunsOnceWhoeverSubmitsIt() throws InterruptedException {
    int chains = 8;
    AtomicInteger runs = new AtomicInteger();
    CountDownLatch ends = new CountDownLatch(chains);
    for (int i = 0; i < chains; i++) {
      new Thread(() -> relay(5000, runs, ends)).start();
    }

    assertThat(ends.await(1, TimeUnit.MINUTES)).isTrue();
    assertThat(runs).hasValue(chains * 5000);
  }

  private void relay(int left, AtomicInteger runs, CountDownLatch ends) {
    if (left == 0) {
      ends.countDown();
      return;
    }
    (left % 3 == 0 ? workers.urgently() : workers)
        .execute(
            () -> {
              runs.incrementAndGet();
              relay(left - 1, runs, ends);
            });
  }

  @Test
  void tasksThatBlockKeepNoOtherFromRunning() throws Exception {
    CountDownLatch blocked = new CountDownLatch(100);
    CompletableFuture<Boolean> urgent = new CompletableFuture<>();
    for (int i = 0; i < 100; i++) {
      workers.execute(
          () -> {
            blocked.countDown();
            urgent.join();
          });
    }

    assertThat(blocked.await(1, TimeUnit.MINUTES)).isTrue();
    workers.urgently().execute(() -> urgent.complete(true));
    assertThat(urgent.get(1, TimeUnit.MINUTES)).isTrue();
  }

  /** The task keeps its thread, and there is no second one. */
  @Test
  void anUrgentTaskThatGoesOnForEverStarvesNoOther() throws Exception {
    CompletableFuture<Boolean> ran = new CompletableFuture<>();
    try (AdaptiveExecutor narrow = new AdaptiveExecutor("narrow", Pool.fixed("one", 1))) {
      narrow
          .urgently()
          .execute(
              new Runnable() {
                @Override
                public void run() {
                  if (!ran.isDone()) {
                    narrow.urgently().execute(this);
                  }
                }
              });
      narrow.execute(() -> ran.complete(true));

      assertThat(ran.get(1, TimeUnit.MINUTES)).isTrue();
    }
  }

  @Test
  void urgentTasksRunWhenNoThreadCanBeStarted() throws Exception {
    Pool exhausted = Pool.elastic("none");
    exhausted.close();
    CompletableFuture<Boolean> ran = new CompletableFuture<>();
    try (AdaptiveExecutor starved = new AdaptiveExecutor("starved", exhausted)) {
      starved.urgently().execute(() -> starved.urgently().execute(() -> ran.complete(true)));

      assertThat(ran.get(1, TimeUnit.MINUTES)).isTrue();
      assertThatThrownBy(() -> starved.execute(() -> {}))
          .isInstanceOf(RejectedExecutionException.class);
    }
  }

  @Test
  void anInterruptDoesNotReachTheNextTask() throws Exception {
    CompletableFuture<Boolean> interrupted = new CompletableFuture<>();
    workers.execute(
        () -> {
          workers.execute(() -> interrupted.complete(Thread.interrupted()));
          Thread.currentThread().interrupt();
        });

    assertThat(interrupted.get(1, TimeUnit.MINUTES)).isFalse();
  }

  @Test
  void closingRunsWhatWasAcceptedAndRefusesMore() {
    AtomicInteger runs = new AtomicInteger();
    for (int i = 0; i < 1000; i++) {
      workers.execute(runs::incrementAndGet);
    }
    workers.close();

    assertThat(runs).hasValue(1000);
    assertThatThrownBy(() -> workers.execute(runs::incrementAndGet))
        .isInstanceOf(RejectedExecutionException.class);
  }

  /** In an executable jar, the common pool's threads cannot see the application's classes. */
  @Test
  void tasksHaveTheClassLoaderOfWhoeverMadeTheExecutor() {
    ClassLoader hosts = Thread.currentThread().getContextClassLoader();
    CompletableFuture<ClassLoader> seen = new CompletableFuture<>();
    try (AdaptiveExecutor own = new AdaptiveExecutor("test")) {
      Thread stranger =
          new Thread(
              () ->
                  own.execute(() -> seen.complete(Thread.currentThread().getContextClassLoader())));
      stranger.setContextClassLoader(ClassLoader.getPlatformClassLoader());
      stranger.start();

      assertThat(seen.join()).isSameAs(hosts);
    }
  }
}
