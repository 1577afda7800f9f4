package dev.muster.local;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Job;
import dev.muster.api.JobState;
import dev.muster.api.spi.HookPoint;
import java.time.Duration;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;

/** {@code hung-epilog}: a hook that is Java code, and never returns. */
class HungEpilogTest extends SiteTestBase {
  @Test
  void theEvidenceOfAStuckPluginIsItsStack() throws Exception {
    start(
        nodes("node1", 1)
            .config(withoutTimers().epilogTimeout(Duration.ofMillis(500)).build())
            .hook(HookPoint.EPILOG, request -> blockForGood()));
    Job job = submit(shell("true"));

    assertThat(outcome(job)).isEqualTo(JobState.COMPLETED);
    assertThat(why(job).evidence().get(0).text()).contains("blockForGood");
  }

  private static CompletionStage<?> blockForGood() throws InterruptedException {
    new CountDownLatch(1).await();
    throw new AssertionError("nobody counts it down");
  }
}
