package dev.muster.core.shared.loop;

import dev.muster.api.spi.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs a machine's inputs one at a time, on any executor, so that its state needs no locks.
 *
 * <p>Time stands still during an input. Timers come through the same queue as everything else, so
 * after a stall the messages that arrived before a deadline are handled before it is.
 */
public final class Loop implements Timers {
  private static final Logger LOG = LoggerFactory.getLogger(Loop.class);
  private static final ThreadLocal<Boolean> ON_LOOP = ThreadLocal.withInitial(() -> false);

  /** Inputs from outside are refused while this many are queued. */
  public static final int MAX_QUEUED = 1 << 21;

  /** Machines that share an executor take turns after this many inputs. */
  private static final int INPUTS_PER_TURN = 256;

  private static final long UNREAD = -1;

  private final String name;
  private final Clock clock;
  private final Executor executor;
  private final Duration origin;
  private final Queue<Runnable> inbox = new ConcurrentLinkedQueue<>();
  private final AtomicInteger queued = new AtomicInteger();
  private final Queue<Runnable> deferred = new ArrayDeque<>();
  private final TimerQueue timers = new TimerQueue(this::now);
  private volatile boolean closed;
  private Runnable turnEnd = () -> {};
  private boolean timersHeld;
  private long now = UNREAD;
  private @Nullable Instant wall;
  private Clock.@Nullable Alarm alarm;
  private long alarmAt = Long.MAX_VALUE;

  public Loop(String name, Clock clock, Executor executor) {
    this.name = name;
    this.clock = clock;
    this.executor = executor;
    this.origin = clock.monotonic();
  }

  /** Whether the calling thread is running any machine's loop. */
  public static boolean isCurrentThread() {
    return ON_LOOP.get();
  }

  /** Whether an input from outside should be refused. Any thread. */
  public boolean isFull() {
    return queued.get() >= MAX_QUEUED;
  }

  /** Any thread. */
  public boolean isClosed() {
    return closed;
  }

  /** Queues an input, which is dropped if the loop has closed by its turn. Any thread. */
  public void post(Runnable input) {
    postAlways(
        () -> {
          if (!closed) {
            input.run();
          }
        });
  }

  /** Queues an input that runs even on a closed loop, because somebody awaits its answer. */
  public void postAlways(Runnable input) {
    inbox.add(input);
    if (queued.getAndIncrement() == 0) {
      scheduleTurn();
    }
  }

  /** Runs an action after the inputs that are ready, so that their effects are handled together. */
  public void defer(Runnable action) {
    deferred.add(action);
  }

  /** Runs what was deferred now, so that a query sees its effects. */
  public void runDeferred() {
    for (Runnable action; (action = deferred.poll()) != null && !closed; ) {
      guarded(action);
    }
  }

  /** While they are held no timer fires; those that fall due meanwhile fire late. */
  public void holdTimers(boolean held) {
    timersHeld = held;
  }

  /** Stops timers and inputs for good. */
  public void close() {
    closed = true;
    cancelAlarm();
  }

  @Override
  public long now() {
    if (now == UNREAD) {
      now = clock.monotonic().minus(origin).toNanos();
    }
    return now;
  }

  /** As {@link #now}, but it does not stand still. Any thread. */
  public long readClock() {
    return clock.monotonic().minus(origin).toNanos();
  }

  /** The date and time, for records. */
  public Instant wall() {
    if (wall == null) {
      wall = clock.wall();
    }
    return wall;
  }

  /** The date and time of a moment on the monotonic clock, reckoned from the present. */
  public Instant wallAt(long moment) {
    return wall().plusNanos(moment - now());
  }

  @Override
  public Timer after(long delayNanos, Runnable action) {
    return timers.after(delayNanos, action);
  }

  /** Runs an action on the clock's thread, even if the loop is held up. Any thread. */
  void offLoopAfter(Duration delay, Runnable action) {
    clock.schedule(delay, action);
  }

  /** Sets what ends each turn, after the deferred actions. */
  void onTurnEnd(Runnable action) {
    turnEnd = action;
  }

  private void scheduleTurn() {
    try {
      executor.execute(this::turn);
    } catch (RejectedExecutionException e) {
      // The executor is gone, so the machine is too. Waiting callers still get their refusals.
      closed = true;
      turn();
    }
  }

  private void turn() {
    int inputs = Math.min(queued.get(), INPUTS_PER_TURN);
    ON_LOOP.set(true);
    try {
      for (int i = 0; i < inputs; i++) {
        now = UNREAD;
        wall = null;
        guarded(inbox.remove());
      }
      runDeferred();
      guarded(turnEnd);
      guarded(this::setAlarm);
    } finally {
      ON_LOOP.set(false);
    }
    if (queued.addAndGet(-inputs) > 0) {
      scheduleTurn();
    }
  }

  /** An alarm that is too early is left alone: most timers are cancelled long before it rings. */
  private void setAlarm() {
    long deadline = timers.nextDeadline();
    if (deadline < alarmAt && !closed && !timersHeld) {
      cancelAlarm();
      alarmAt = deadline;
      now = UNREAD;
      alarm =
          clock.schedule(
              Duration.ofNanos(Math.max(0, deadline - now())), () -> post(() -> ring(deadline)));
    }
  }

  private void ring(long deadline) {
    if (deadline == alarmAt) {
      alarm = null;
      alarmAt = Long.MAX_VALUE;
    }
    if (!timersHeld) {
      timers.runDue(this::guarded);
    }
  }

  private void cancelAlarm() {
    if (alarm != null) {
      alarm.cancel();
      alarm = null;
    }
  }

  private void guarded(Runnable action) {
    try {
      action.run();
    } catch (Throwable e) { // Anything that got past would stop the loop for good, in silence.
      LOG.error("{} failed on an input, and goes on with the next", name, e);
    }
  }
}
