package dev.muster.micrometer;

import dev.muster.api.Scheduler;
import dev.muster.api.Statistics;
import io.micrometer.core.instrument.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.DoubleSupplier;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/** Serves all the meters of a scrape from one answer, and never has two requests open. */
final class Sampler {
  private static final long FRESH_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(1);

  private final Scheduler scheduler;
  private final Clock clock;
  private final List<Total> totals = new ArrayList<>();
  private @Nullable CompletableFuture<Statistics> open;
  private @Nullable Statistics latest;
  private Duration loopLag = Duration.ZERO;
  private boolean up;
  private long askedAt;
  private long sampledAt;

  Sampler(Scheduler scheduler, Clock clock) {
    this.scheduler = scheduler;
    this.clock = clock;
    this.sampledAt = clock.monotonicTime() - FRESH_NANOS;
  }

  synchronized boolean isUp() {
    refresh();
    return up;
  }

  /** While an answer is overdue, how long it has been awaited. */
  synchronized Duration loopLag() {
    refresh();
    return open == null ? loopLag : Duration.ofNanos(clock.monotonicTime() - askedAt);
  }

  /** NaN while the scheduler does not answer, since an old number would pass for a present one. */
  synchronized double present(ToDoubleFunction<Statistics> figure) {
    refresh();
    return up && latest != null ? figure.applyAsDouble(latest) : Double.NaN;
  }

  /** A total that goes on rising when a new controller begins its own at zero. */
  synchronized DoubleSupplier total(ToDoubleFunction<Statistics> figure) {
    Total total = new Total(figure);
    totals.add(total);
    return () -> read(total);
  }

  private synchronized double read(Total total) {
    refresh();
    return total.earlier + (latest == null ? 0 : total.figure.applyAsDouble(latest));
  }

  private void refresh() {
    if (clock.monotonicTime() - sampledAt < FRESH_NANOS) {
      return;
    }
    loopLag = Duration.ZERO;
    // An answer that came late is too old to show, but has the lag that made it late.
    if (open != null && open.isDone()) {
      collect(open);
    }
    if (open == null) {
      askedAt = clock.monotonicTime();
      open = scheduler.statistics();
      collect(open);
    }
    sampledAt = clock.monotonicTime();
  }

  private void collect(CompletableFuture<Statistics> request) {
    up = false;
    try {
      accept(request.get(PATIENCE_NANOS, TimeUnit.NANOSECONDS));
      open = null;
    } catch (ExecutionException refused) {
      open = null;
    } catch (TimeoutException late) {
      // It stays open.
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void accept(Statistics answer) {
    Statistics before = latest;
    if (before != null && !before.since().equals(answer.since())) {
      totals.forEach(total -> total.earlier += total.figure.applyAsDouble(before));
    }
    latest = answer;
    up = true;
    if (answer.loopLag().compareTo(loopLag) > 0) {
      loopLag = answer.loopLag();
    }
  }

  private static final class Total {
    final ToDoubleFunction<Statistics> figure;
    double earlier;

    Total(ToDoubleFunction<Statistics> figure) {
      this.figure = figure;
    }
  }
}
