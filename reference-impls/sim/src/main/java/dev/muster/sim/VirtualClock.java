package dev.muster.sim;

import static java.util.Objects.requireNonNull;

import dev.muster.api.spi.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.PriorityQueue;
import java.util.SplittableRandom;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A clock that moves only when told to, and the queue of everything that happens by it.
 *
 * <p>Alarms ring in order of time, then in the order they were set. Tasks given to {@link
 * #executor()} take no time and run in an order that the seed fixes, as they might on a pool of
 * threads. Everything runs on the thread that moves the clock; this class is not thread-safe.
 */
public final class VirtualClock implements Clock {
  private static final Instant ORIGIN = Instant.parse("2030-01-01T00:00:00Z");
  private static final long MAX_TASKS_IN_AN_INSTANT = 100_000_000;
  private static final int CANCELLED_BEFORE_PURGE = 1024;

  private final long seed;
  private final SplittableRandom random;
  private final PriorityQueue<Entry> alarms = new PriorityQueue<>();
  private final List<Runnable> ready = new ArrayList<>();
  private long now;
  private Duration monotonic = Duration.ZERO;
  private Instant wallOrigin = ORIGIN;
  private long sequence;
  private int cancelled;
  private long tasksInThisInstant;
  private boolean running;

  private VirtualClock(long seed) {
    this.seed = seed;
    random = new SplittableRandom(seed);
  }

  /** A clock at zero, whose wall time is the start of the year 2030. */
  public static VirtualClock seeded(long seed) {
    return new VirtualClock(seed);
  }

  @Override
  public Duration monotonic() {
    return monotonic;
  }

  @Override
  public Instant wall() {
    return wallOrigin.plusNanos(now);
  }

  @Override
  public Alarm schedule(Duration delay, Runnable action) {
    return schedule(delay.isNegative() ? 0 : delay.toNanos(), action);
  }

  /** Runs tasks at the present instant, once the clock is next moved. Never runs one inline. */
  public Executor executor() {
    return this::execute;
  }

  /** Sets the wall clock forward or back. Monotonic time and alarms are not affected. */
  public void jumpWall(Duration by) {
    wallOrigin = wallOrigin.plus(by);
  }

  /**
   * Runs everything that is due within this time, its last instant included. What a task throws
   * comes out of this method.
   *
   * @throws IllegalStateException if called by a task, or if a hundred million tasks run without
   *     any time passing
   */
  public void advance(Duration time) {
    runUntil(() -> false, time);
  }

  /**
   * As {@link #advance}, but stops at the end of the first instant that leaves the condition true.
   *
   * @return whether the condition holds
   */
  public boolean runUntil(BooleanSupplier condition, Duration limit) {
    if (limit.isNegative()) {
      throw new IllegalArgumentException("time cannot go back, but was asked to move by " + limit);
    }
    if (running) {
      throw new IllegalStateException("a task of the simulation cannot wait for the simulation");
    }
    long end = Math.addExact(now, limit.toNanos());
    running = true;
    try {
      while (true) {
        finishInstant();
        if (condition.getAsBoolean()) {
          return true;
        }
        if (now == end) {
          return false;
        }
        Entry next = alarms.peek();
        now = next == null ? end : Math.min(next.due, end);
        monotonic = Duration.ofNanos(now);
        tasksInThisInstant = 0;
      }
    } finally {
      running = false;
    }
  }

  long seed() {
    return seed;
  }

  long nanos() {
    return now;
  }

  /** A further source of chance that the seed fixes. */
  SplittableRandom splitRandom() {
    return random.split();
  }

  void execute(Runnable task) {
    ready.add(requireNonNull(task));
  }

  Alarm schedule(long delayNanos, Runnable action) {
    Entry entry = new Entry(Math.addExact(now, delayNanos), sequence++, requireNonNull(action));
    alarms.add(entry);
    return entry;
  }

  private void finishInstant() {
    while (true) {
      Entry next = alarms.peek();
      int choices = ready.size() + (next != null && next.due <= now ? 1 : 0);
      if (choices == 0) {
        return;
      }
      if (++tasksInThisInstant > MAX_TASKS_IN_AN_INSTANT) {
        throw new IllegalStateException("the simulation spins at " + monotonic + ", seed " + seed);
      }
      int choice = choices == 1 ? 0 : random.nextInt(choices);
      if (choice == ready.size()) {
        alarms.remove().ring();
      } else {
        Runnable last = ready.remove(ready.size() - 1);
        (choice == ready.size() ? last : ready.set(choice, last)).run();
      }
    }
  }

  private final class Entry implements Alarm, Comparable<Entry> {
    private final long due;
    private final long order;
    private @Nullable Runnable action;

    Entry(long due, long order, Runnable action) {
      this.due = due;
      this.order = order;
      this.action = action;
    }

    void ring() {
      Runnable toRun = action;
      action = null;
      if (toRun == null) {
        cancelled--;
      } else {
        toRun.run();
      }
    }

    @Override
    public void cancel() {
      if (action == null) {
        return;
      }
      action = null;
      if (++cancelled > CANCELLED_BEFORE_PURGE && cancelled > alarms.size() / 2) {
        alarms.removeIf(entry -> entry.action == null);
        cancelled = 0;
      }
    }

    @Override
    public int compareTo(Entry other) {
      return due != other.due ? Long.compare(due, other.due) : Long.compare(order, other.order);
    }
  }
}
