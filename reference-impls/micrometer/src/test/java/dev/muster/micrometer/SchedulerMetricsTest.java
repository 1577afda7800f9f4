package dev.muster.micrometer;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.JobSpec;
import dev.muster.api.Scheduler;
import dev.muster.api.Statistics;
import dev.muster.sim.SimulatedCluster;
import io.micrometer.core.instrument.FunctionTimer;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MockClock;
import io.micrometer.core.instrument.simple.SimpleConfig;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.lang.reflect.Proxy;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class SchedulerMetricsTest {
  private final MockClock clock = new MockClock();
  private final SimpleMeterRegistry registry = new SimpleMeterRegistry(SimpleConfig.DEFAULT, clock);
  private final SimulatedCluster cluster =
      SimulatedCluster.builder().nodes("node[1-2]", node -> node.cpus(1)).simulatedStore().start();
  private int requests;

  @AfterEach
  void close() {
    cluster.close();
  }

  /**
   * Virtual time passes only when told to, so this lets what is due happen before a scrape waits.
   */
  private SchedulerMetrics bind(SimulatedCluster measured, String name) {
    Scheduler driven =
        (Scheduler)
            Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {Scheduler.class},
                (proxy, method, arguments) -> {
                  assertThat(method.getName()).isEqualTo("statistics");
                  requests++;
                  CompletableFuture<Statistics> answer = measured.scheduler().statistics();
                  measured.advance(ofSeconds(1));
                  return answer;
                });
    SchedulerMetrics metrics = new SchedulerMetrics(driven, name);
    metrics.bindTo(registry);
    return metrics;
  }

  private void submit(int seconds) {
    cluster.await(cluster.scheduler().submit(JobSpec.command("sleep", "" + seconds).build()));
  }

  private double scrape(String name, String... tags) {
    clock.add(ofSeconds(1));
    return registry.get(name).tags(tags).meter().measure().iterator().next().getValue();
  }

  @Test
  void itKnowsWhatHappenedBeforeItWasBound() {
    for (int seconds : new int[] {100, 1000, 1000, 1000}) {
      submit(seconds);
    }
    cluster.await(cluster.scheduler().drain("node2", "a fan"));
    cluster.advance(ofSeconds(200));
    bind(cluster, "a");

    assertThat(scrape("muster.jobs", "state", "pending")).isEqualTo(1);
    assertThat(scrape("muster.jobs", "state", "running")).isEqualTo(2);
    assertThat(scrape("muster.jobs.ended", "state", "completed")).isEqualTo(1);
    assertThat(scrape("muster.steps", "state", "running")).isEqualTo(2);
    assertThat(scrape("muster.nodes", "state", "allocated")).isEqualTo(2);
    assertThat(scrape("muster.nodes.flagged", "flag", "drain")).isEqualTo(1);
    assertThat(scrape("muster.drains", "cause", "administrator")).isEqualTo(1);
    assertThat(scrape("muster.waits.longest", "kind", "held")).isBetween(200.0, 220.0);
    assertThat(scrape("muster.queue.wait.within", "le", "60")).isEqualTo(2);
    assertThat(scrape("muster.queue.wait.within", "le", "600")).isEqualTo(3);
    assertThat(scrape("muster.queue.wait.within", "le", "+Inf")).isEqualTo(3);
    FunctionTimer running =
        registry.get("muster.jobs.time").tag("state", "running").functionTimer();
    assertThat(running.mean(SECONDS)).isBetween(100.0, 101.0);
  }

  @Test
  void everyBucketIsOneOfTheSchedulers() {
    submit(1);
    bind(cluster, "a");
    assertThat(registry.get("muster.queue.wait.within").meters())
        .hasSize(
            cluster.await(cluster.scheduler().statistics()).queueWait().histogram().size() + 1);
    assertThat(scrape("muster.queue.wait.within", "le", "604800")).isEqualTo(1);
  }

  @Test
  void aWholeScrapeIsOneRequest() {
    bind(cluster, "a");
    System.gc();
    registry.getMeters().stream()
        .map(Meter::measure)
        .forEach(values -> values.forEach(value -> assertThat(value.getValue()).isNotNaN()));
    assertThat(requests).isEqualTo(1);
  }

  @Test
  void totalsGoOnAcrossControllers() {
    bind(cluster, "a");
    submit(1);
    cluster.advance(ofSeconds(5));
    assertThat(scrape("muster.jobs.ended", "state", "completed")).isEqualTo(1);
    cluster.crashController();
    cluster.startController();
    submit(1);
    cluster.advance(ofMinutes(1));
    assertThat(scrape("muster.jobs.ended", "state", "completed")).isEqualTo(2);
  }

  @Test
  void aStalledControllerShowsAsLagAndIsAskedOnce() {
    bind(cluster, "a");
    cluster.advance(ofSeconds(1));
    cluster.pauseController(ofSeconds(8));
    assertThat(scrape("muster.up")).isZero();
    assertThat(scrape("muster.cpus")).isNaN();
    assertThat(scrape("muster.loop.lag")).isEqualTo(2);
    assertThat(requests).isEqualTo(1);

    cluster.advance(ofSeconds(10));
    assertThat(scrape("muster.loop.lag")).isEqualTo(8);
    assertThat(scrape("muster.loop.lag")).isZero();
    assertThat(scrape("muster.up")).isEqualTo(1);
  }

  @Test
  void clustersShareARegistryUnderTheirOwnNames() {
    try (SimulatedCluster other =
        SimulatedCluster.builder().nodes("big", node -> node.cpus(64)).start()) {
      SchedulerMetrics first = bind(cluster, "a");
      first.bindTo(registry);
      int each = registry.getMeters().size();
      assertThatThrownBy(() -> bind(other, "a")).hasMessageContaining("a cluster named a");
      bind(other, "b");
      assertThat(scrape("muster.cpus", "cluster", "a")).isEqualTo(2);
      assertThat(scrape("muster.cpus", "cluster", "b")).isEqualTo(64);
      first.close();
      assertThat(registry.getMeters())
          .hasSize(each)
          .allMatch(meter -> "b".equals(meter.getId().getTag("cluster")));
    }
  }
}
