package dev.muster.micrometer;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.muster.api.Statistics;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.FunctionTimer;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.TimeGauge;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.DoubleSupplier;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/** One scheduler's meters in one registry. */
final class Meters {
  /** Some of the bounds of {@link Statistics.Durations#histogram}. */
  private static final List<Duration> BOUNDS =
      Stream.of(
              "PT0.001S",
              "PT0.01S",
              "PT0.1S",
              "PT1S",
              "PT10S",
              "PT1M",
              "PT10M",
              "PT1H",
              "PT6H",
              "P1D",
              "P7D")
          .map(Duration::parse)
          .toList();

  private final MeterRegistry registry;
  private final Tags common;
  private final Sampler sampler;
  private final List<Meter> added = new ArrayList<>();

  Meters(MeterRegistry registry, Tags common, Sampler sampler) {
    this.registry = registry;
    this.common = common;
    this.sampler = sampler;
  }

  boolean areIn(MeterRegistry other) {
    return registry.equals(other);
  }

  /** Adds those that are about the asking itself. */
  void addOwn() {
    add(
        Gauge.builder("muster.up", () -> sampler.isUp() ? 1 : 0)
            .description("Whether the scheduler answers")
            .tags(common)
            .register(registry));
    add(
        TimeGauge.builder("muster.loop.lag", () -> seconds(sampler.loopLag()), SECONDS)
            .description("How long a request stands in line for the controller")
            .tags(common)
            .register(registry));
  }

  void gauge(String name, String description, Tags tags, ToDoubleFunction<Statistics> figure) {
    add(
        Gauge.builder(name, () -> sampler.present(figure))
            .description(description)
            .tags(common.and(tags))
            .register(registry));
  }

  void timeGauge(
      String name, String description, Tags tags, Function<Statistics, Duration> figure) {
    add(
        TimeGauge.builder(name, () -> sampler.present(s -> seconds(figure.apply(s))), SECONDS)
            .description(description)
            .tags(common.and(tags))
            .register(registry));
  }

  // A registry refers weakly to a counter's or timer's object, and only its functions are kept.
  // So that object is the registry itself.

  void counter(String name, String description, Tags tags, ToDoubleFunction<Statistics> figure) {
    DoubleSupplier total = sampler.total(figure);
    add(
        FunctionCounter.builder(name, registry, unused -> total.getAsDouble())
            .description(description)
            .tags(common.and(tags))
            .register(registry));
  }

  void timer(
      String name,
      String description,
      Tags tags,
      Function<Statistics, Statistics.Durations> figure) {
    DoubleSupplier count = sampler.total(s -> (double) figure.apply(s).count());
    DoubleSupplier time = sampler.total(s -> seconds(figure.apply(s).total()));
    add(
        FunctionTimer.builder(
                name,
                registry,
                unused -> (long) count.getAsDouble(),
                unused -> time.getAsDouble(),
                SECONDS)
            .description(description)
            .tags(common.and(tags))
            .register(registry));
  }

  /** A timer, and beside it a counter for each bound, tagged as Prometheus's buckets are. */
  void histogram(
      String name,
      String description,
      Tags tags,
      Function<Statistics, Statistics.Durations> figure) {
    timer(name, description, tags, figure);
    for (Duration bound : BOUNDS) {
      String le = BigDecimal.valueOf(bound.toMillis(), 3).stripTrailingZeros().toPlainString();
      counter(
          name + ".within",
          description,
          tags.and("le", le),
          s -> figure.apply(s).histogram().getOrDefault(bound, 0L));
    }
    counter(
        name + ".within",
        description,
        tags.and("le", "+Inf"),
        s -> (double) figure.apply(s).count());
  }

  void remove() {
    added.forEach(registry::remove);
  }

  private void add(Meter meter) {
    added.add(meter);
  }

  private static double seconds(Duration time) {
    return time.toSeconds() + time.toNanosPart() / 1e9;
  }
}
