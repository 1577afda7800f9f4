package dev.muster.testkit;

import static java.util.Objects.requireNonNull;

import dev.muster.api.spi.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

/**
 * What Muster relies on in a {@link Clock}. One that moves only when told to needs {@link
 * #virtualTime()} too.
 */
public abstract class ClockContract extends Contract {
  /** No whole number of milliseconds, so that rounding down shows. */
  private static final Duration SHORT = Duration.ofNanos(20_900_000);

  private static final Duration CENTURY = Duration.ofDays(36_525);

  /** For subclasses. */
  protected ClockContract() {}

  /** A new clock. */
  protected abstract Clock newClock() throws Exception;

  @Test
  void monotonicTimeMovesOnAndNeverBack() {
    Clock clock = clock();
    Rule rule = rule("Every deadline is measured by monotonic(): base it on System.nanoTime().");
    Duration start = monotonic(clock);
    AtomicReference<Duration> latest = new AtomicReference<>(start);
    rule.atOnce(
        4,
        thread ->
            rule.run(
                "monotonic()",
                () -> {
                  for (int i = 0; i < 1000; i++) {
                    Duration before = requireNonNull(latest.get());
                    Duration now = clock.monotonic();
                    if (now.compareTo(before) < 0) {
                      throw rule.broken(
                          "monotonic() went from " + before + " back to " + now, null);
                    }
                    latest.set(now);
                  }
                }));
    rule.eventually(() -> monotonic(clock).compareTo(start) > 0, "monotonic() did not move");
  }

  @Test
  void monotonicTimeIsNotTheDate() {
    Clock clock = clock();
    Rule rule = rule("The date can be set, and deadlines would jump: use System.nanoTime().");
    rule("Records need the date.").call("wall()", clock::wall);
    Duration sinceEpoch = Duration.between(Instant.EPOCH, Instant.now());
    rule.require(
        virtualTime().isPresent() || monotonic(clock).minus(sinceEpoch).abs().toHours() > 0,
        "monotonic() is the system's time since 1970");
  }

  @Test
  void anAlarmRingsOnceAndNotEarly() {
    Clock clock = clock();
    for (Duration delay : List.of(Duration.ZERO, Duration.ofNanos(900_000), SHORT)) {
      Bell bell = new Bell(clock, delay);
      bell.await("Muster's timeouts depend on it, also with a delay of zero.");
      Duration after = bell.rings.get(0);
      rule("An early alarm makes the loop spin. Round a delay up, never down.")
          .require(after.compareTo(delay) >= 0, bell + " rang after " + after + " of monotonic()");
      if (delay.equals(SHORT)) {
        rule("Run each action once.").never(() -> bell.rings.size() > 1, bell + " rang again");
      }
    }
  }

  @Test
  void aDistantAlarmNeitherRingsNorHoldsUpANearOne() {
    Clock clock = clock();
    Bell distant = new Bell(clock, CENTURY);
    Bell near = new Bell(clock, SHORT);
    near.await("Alarms ring in order of time, whatever the order in which they were set.");
    rule("A delay can be years long: look for an overflow.")
        .require(distant.rings.isEmpty(), distant + " has rung");
    distant.cancel();
  }

  @Test
  void anAlarmIsNotReplacedByTheNextOne() {
    Clock clock = clock();
    List<Bell> bells = new CopyOnWriteArrayList<>();
    rule("Several machines share a clock.").atOnce(8, i -> bells.add(new Bell(clock, SHORT)));
    bells.forEach(bell -> bell.await("Keep every alarm, even two for the same moment."));
  }

  @Test
  void cancellingIsHarmlessAtAnyTimeAndSparesOtherAlarms() {
    Clock clock = clock();
    Bell kept = new Bell(clock, SHORT);
    Bell cancelled = new Bell(clock, SHORT);
    cancelled.cancel();
    cancelled.cancel();
    String advice = "Cancelling one alarm must leave the others alone.";
    kept.await(advice);
    kept.cancel();
    new Bell(clock, Duration.ZERO).await(advice);
  }

  @Test
  void anActionMaySetTheNextAlarm() {
    Clock clock = clock();
    AtomicBoolean rang = new AtomicBoolean();
    Rule rule = rule("A loop may run inside an action, and set its next alarm from there.");
    rule.call(
        "schedule()",
        () ->
            clock.schedule(
                Duration.ofMillis(1), () -> clock.schedule(SHORT, () -> rang.set(true))));
    rule.eventually(rang::get, "An alarm that an action had set did not ring");
  }

  private Clock clock() {
    return make("newClock()", this::newClock);
  }

  private Duration monotonic(Clock clock) {
    return rule("It is called on the loop.").call("monotonic()", clock::monotonic);
  }

  /** An alarm, and how long after it was set it has rung. */
  private final class Bell {
    private final List<Duration> rings = new CopyOnWriteArrayList<>();
    private final Duration delay;
    private final Clock.Alarm alarm;

    Bell(Clock clock, Duration delay) {
      this.delay = delay;
      alarm =
          rule("It is called on the loop, and must return an alarm at once, whatever the delay.")
              .call(
                  "schedule(" + delay + ")",
                  () -> {
                    Duration set = clock.monotonic();
                    return clock.schedule(delay, () -> rings.add(clock.monotonic().minus(set)));
                  });
    }

    void await(String advice) {
      rule(advice).eventually(() -> !rings.isEmpty(), this + " did not ring");
    }

    void cancel() {
      rule("An alarm may be cancelled twice, or after it has rung.").run("cancel()", alarm::cancel);
    }

    @Override
    public String toString() {
      return "An alarm for " + delay;
    }
  }
}
