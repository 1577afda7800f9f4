package dev.muster.sim.replay;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.muster.api.spi.Policy;
import dev.muster.api.spi.QueuedJob;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ReplayTest extends TraceFiles {
  private record LongestFirst(String name) implements Policy {
    @Override
    public double rank(QueuedJob job) {
      return (double) job.timeLimit().orElseThrow().toSeconds();
    }
  }

  @Test
  void theFiguresOfAScheduleThatWasWorkedOutOnPaper() {
    // The second waits for the first, which is killed at its request. The third fits before that.
    Trace trace = trace(4, record(50, 999, 3, 100), record(60, 5, 4, 50), record(70, 40, 1, 80));

    Replay easy = Replay.run(trace, "easy");

    assertThat(starts(easy)).containsExactly(0L, 100L, 20L);
    assertThat(easy.meanWait()).isEqualTo(ofSeconds(30));
    assertThat(easy.maxWait()).isEqualTo(ofSeconds(90));
    assertThat(easy.meanBoundedSlowdown()).isEqualTo((1 + 9.5 + 1) / 3);
    assertThat(easy.makespan()).isEqualTo(ofSeconds(105));
    assertThat(easy.utilization()).isEqualTo(360.0 / 4 / 105);
    assertThat(starts(Replay.run(trace, "fcfs"))).containsExactly(0L, 100L, 105L);
  }

  @ParameterizedTest
  @ValueSource(ints = {10, 99})
  void aPolicyOfOnesOwnChoosesAfterAnInstantsCompletionsAndArrivals(int firstRequest) {
    Trace trace =
        trace(1, record(0, 10, 1, firstRequest), record(5, 10, 1, 20), record(10, 10, 1, 30));

    Replay replay = Replay.run(trace, new LongestFirst("longest"));

    assertThat(replay.policy()).isEqualTo("longest");
    assertThat(starts(replay)).containsExactly(0L, 20L, 10L);
  }

  @Test
  void responsiveLearnsFromEachUsersPastAndCannotSeeTheFuture() {
    Trace trace =
        trace(
            1,
            record(0, 10, 1, 1000, 1),
            record(10, 1000, 1, 1000, 2),
            record(20, 10, 1, 1000, 2),
            record(30, 1000, 1, 1000, 1));

    assertThat(starts(Replay.run(trace, "responsive"))).containsExactly(0L, 10L, 2010L, 1010L);
  }

  /** Times are few and small, so that much happens at the same instant. */
  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3, 4, 5, 6})
  void everyJobStartsWhenTheTextbookSays(long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    int processors = random.nextInt(4, 40);
    StringBuilder records = new StringBuilder();
    for (int i = 0; i < 400; i++) {
      int size = 1 + random.nextInt(1 + random.nextInt(processors));
      records.append(
          record(random.nextInt(700), random.nextInt(1, 12), size, random.nextInt(1, 16), i % 3));
    }
    Trace trace = trace(processors, records.toString());

    assertThat(starts(Replay.run(trace, "easy"))).isEqualTo(TextbookScheduler.starts(trace, true));
    assertThat(starts(Replay.run(trace, "fcfs"))).isEqualTo(TextbookScheduler.starts(trace, false));
  }

  @Test
  void theLargestMachineAndTheLongestJobFit() {
    long years = Duration.ofDays(25 * 365).toSeconds();
    Trace trace = trace(1 << 20, record(0, years, 1 << 20, years), record(1, 1, 1, years));

    assertThat(starts(Replay.run(trace, "easy"))).containsExactly(0L, years);
  }

  @Test
  void anUnknownPolicyOrAnEndlessTraceIsRefused() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Replay.run(trace(1, record(0, 1, 1, 1)), "best"))
        .withMessage("there is no policy best, only easy, fcfs, responsive");
    assertThatIllegalArgumentException()
        .isThrownBy(
            () -> Replay.run(trace(1, record(0, 1, 1, 1), record(1L << 60, 1, 1, 1)), "easy"))
        .withMessageContaining("more than 100 years");
  }

  @Test
  void thePageHasTheNumbersOfEachChart() {
    Trace trace = trace(4, record(0, 30, 3, 30), record(10, 75, 4, 75));

    String text =
        ReplayPage.html("t", List.of(Replay.run(trace, "easy")))
            .replaceAll("<[^>]*>", " ")
            .replaceAll("\\s+", " ");

    assertThat(text)
        .containsSubsequence(
            "Mean wait 10 s Longest wait 20 s",
            "processors, up to easy 4 10 s",
            "easy 0 75.0% 10 75.0% 20 75.0% 30 100.0%",
            "100 100.0% Queue length",
            "easy 0 0.0 10 1.0 20 1.0 30 0.0");
  }

  @Test
  void namesAndHeadersStayTextOnThePage() {
    String hostile = "\"></title><script>alert(1)</script><img src=x>&lt;\u202e%s";
    Trace trace = trace(1, "; Computer: " + hostile + "\n", record(0, 1, 1, 1));
    Trace plain = trace(1, "; Computer: a\n", record(0, 1, 1, 1));

    String page = ReplayPage.html(hostile, List.of(Replay.run(trace, new LongestFirst(hostile))));

    assertThat(page)
        .contains("Computer: &quot;&gt;&lt;/title&gt;&lt;script&gt;", "&amp;lt;")
        .doesNotContain("\u202e", "href", "url(", "NaN");
    assertThat(page.replaceAll(">[^<]*", ">"))
        .as("the markup")
        .isEqualTo(
            ReplayPage.html("a", List.of(Replay.run(plain, "easy"))).replaceAll(">[^<]*", ">"));
  }
}
