package dev.muster.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Job;
import dev.muster.api.SchedulerException;
import dev.muster.api.spi.NodeChoice;
import dev.muster.api.spi.Policy;
import dev.muster.api.spi.QueuedJob;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class PolicyTest extends QueueStory {
  private record Custom(ToDoubleFunction<QueuedJob> order, Function<NodeChoice, List<String>> nodes)
      implements Policy {
    @Override
    public String name() {
      return "custom";
    }

    @Override
    public double rank(QueuedJob job) {
      return order.applyAsDouble(job);
    }

    @Override
    public List<String> preferredNodes(NodeChoice choice) {
      return nodes.apply(choice);
    }
  }

  @Test
  void aHostOrdersByItsOwnAttributesUntilTheConfigurationNamesAnother() {
    parts.policy(
        new Custom(
            job -> job.spec().attributes().containsKey("gold") ? 1 : 0, choice -> List.of()));
    start("node1", 1);
    submit(job(1, 1));
    assertThat(starts(submit(job(1, 1)), submit(job(1, 1).attribute("gold", ""))))
        .containsExactly(2L, 1L);
    submit(job(1, 1));
    Job plain = submit(job(1, 1));
    Job gold = submit(job(1, 1).attribute("gold", ""));
    scheduling.policy("easy");
    reconfigure();
    assertThat(starts(plain, gold)).containsExactly(4L, 5L);
    assertRefused(
            scheduler.reconfigure(config.scheduling(scheduling.policy("best").build()).build()),
            SchedulerException.Code.INVALID)
        .withMessageContaining("there is no policy best, only custom, easy, fcfs, responsive");
  }

  @Test
  void aHostChoosesNodes() {
    parts.policy(
        new Custom(
            QueuedJob::priority,
            choice ->
                choice.candidates().stream()
                    .sorted(Comparator.comparingInt(node -> -node.freeCpus()))
                    .map(node -> node.node().name())
                    .toList()));
    start("node[1-3]", 4);
    assertThat(IntStream.range(0, 4).mapToObj(i -> info(submit(endless())).nodes().toString()))
        .containsExactly("node1", "node2", "node3", "node1");
  }

  static Stream<Custom> brokenPolicies() {
    return Stream.of(
        new Custom(job -> Double.NaN, choice -> List.of("elsewhere")),
        new Custom(job -> Double.parseDouble("broken"), choice -> List.of("node2", "node2")),
        new Custom(job -> 0, choice -> List.of("node1", "node2", "node3")),
        new Custom(job -> 0, choice -> null),
        new Custom(job -> 0, choice -> Arrays.asList((String) null)),
        new Custom(
            job -> {
              throw new NoClassDefFoundError("missing");
            },
            choice -> {
              throw new AssertionError("wrong");
            }));
  }

  @ParameterizedTest
  @MethodSource("brokenPolicies")
  void aBrokenPolicyCorruptsNothing(Custom policy) {
    parts.policy(policy);
    start("node[1-3]", 1);
    await(scheduler.drain("node3", "not for jobs"));
    Job[] jobs =
        IntStream.range(0, 4).mapToObj(i -> submit(job(1, 1).name("job" + i))).toArray(Job[]::new);
    assertThat(starts(jobs)).containsExactly(0L, 0L, 1L, 1L);
    assertThat(Stream.of(jobs).map(job -> info(job).nodes().toString()))
        .containsExactly("node1", "node2", "node1", "node2");
  }
}
