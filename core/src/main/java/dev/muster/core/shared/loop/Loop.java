package dev.muster.core.shared.loop;

import dev.muster.api.SchedulerException;
import dev.muster.api.spi.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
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

  /** An idle loop has no other way to wake, so a clock that refuses an alarm is asked again. */
  private static final int ALARM_TRIES = 3;

  private static final long UNREAD = -1;

  private final String name;
  private final Clock clock;
  private final Executor executor;
  private final GuardedClock time;
  private final Queue<Runnable> inbox = new ConcurrentLinkedQueue<>();
  private final Queue<Runnable> urgent = new ConcurrentLinkedQueue<>();
  private final AtomicInteger queued = new AtomicInteger();
  private final Queue<Runnable> deferred = new ArrayDeque<>();
  private TimerQueue timers = new TimerQueue(this::now);
  private Consumer<Throwable> onFault = fault -> LOG.error("A loop has stopped", fault);
  private volatile boolean closed;
  private volatile boolean broken;
  private Runnable turnEnd = () -> {};

  /** Always the same object, so that an executor can tell a loop that goes on from another. */
  private final Runnable nextTurn = this::turn;

  private @Nullable Thread turning;
  private boolean timersHeld;
  private long timersLastHeld = Long.MIN_VALUE;
  private long now = UNREAD;
  private @Nullable Instant wall;

  /** The date and time at the loop's zero, which is found out once in a turn. */
  private @Nullable Instant wallOrigin;

  private Clock.@Nullable Alarm alarm;
  private long alarmAt = Long.MAX_VALUE;

  /** An input that has to run even on a closed loop. */
  @FunctionalInterface
  public interface Awaited extends Runnable {}

  public Loop(String name, Clock clock, Executor executor) {
    this.name = name;
    this.clock = clock;
    this.executor = executor;
    this.time = new GuardedClock(clock);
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

  /** Whether it has closed because an input threw. Nothing of that turn may leave. Any thread. */
  public boolean isBroken() {
    return broken;
  }

  /** The handler is told, on the loop, what an input has thrown. The loop has closed by then. */
  public void onFault(Consumer<Throwable> handler) {
    onFault = handler;
  }

  /** Whether the calling thread is within this loop's turn, whose end is yet to come. */
  public boolean isWithinTurn() {
    return turning == Thread.currentThread();
  }

  String name() {
    return name;
  }

  /** Queues an input, which is dropped if the loop has closed by its turn. Any thread. */
  public void post(Runnable input) {
    post(input, inbox);
  }

  /** Queues an input ahead of the others. Its turn ends with it, so its output waits for none. */
  void postUrgently(Runnable input) {
    post(input, urgent);
  }

  private void post(Runnable input, Queue<Runnable> queue) {
    queue.add(input);
    if (queued.getAndIncrement() == 0) {
      scheduleTurn();
    }
  }

  /** Queues an input that runs even on a closed loop, because somebody awaits its answer. */
  public void postAlways(Awaited input) {
    post(input);
  }

  /** Queues an input with a future's outcome, once there is one. Any thread. */
  public <T extends @Nullable Object> void whenDone(
      CompletableFuture<T> future, Consumer<Outcome<T>> then) {
    var unused =
        future.whenComplete(
            (value, failure) -> post(() -> then.accept(new Outcome<>(value, failure))));
  }

  /** Runs an action after the inputs that are ready, so that their effects are handled together. */
  public void defer(Runnable action) {
    deferred.add(action);
  }

  /** Runs what was deferred now, so that a query sees its effects. A fault ends the whole input. */
  public void runDeferred() {
    for (Runnable action; (action = deferred.poll()) != null && !closed; ) {
      try {
        action.run();
      } catch (SchedulerException e) {
        throw Broken.of(Subject.NONE, e); // It must not pass for the refusal of that query.
      }
    }
  }

  /** While they are held no timer fires; those that fall due meanwhile fire late. */
  public void holdTimers(boolean held) {
    timersHeld = held;
    timersLastHeld = now();
  }

  boolean heldTimersAfter(long moment) {
    return timersLastHeld > moment;
  }

  /** Stops timers and inputs for good. */
  public void close() {
    closed = true;
    cancelAlarm();
  }

  @Override
  public long now() {
    if (now == UNREAD) {
      now = time.now();
      wall = null;
    }
    return now;
  }

  /** As {@link #now}, but it does not stand still. Any thread. */
  public long readClock() {
    return time.peek();
  }

  /** The date and time at {@link #now}, for records. Most inputs have no need of it. */
  public Instant wall() {
    long began = now();
    if (wall == null) {
      // Without this correction, a job's record could show less time than it was given.
      wallOrigin = wallOrigin != null ? wallOrigin : time.wall().minusNanos(time.now());
      wall = wallOrigin.plusNanos(began);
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
    Plugins.tell("The clock's schedule", () -> clock.schedule(delay, action));
  }

  /** Sets what ends each turn, after the deferred actions. */
  void onTurnEnd(Runnable action) {
    turnEnd = action;
  }

  private void scheduleTurn() {
    try {
      executor.execute(nextTurn);
    } catch (RejectedExecutionException e) {
      // The executor is gone, so the machine is too. Waiting callers still get their refusals.
      closed = true;
      turn();
    }
  }

  private void turn() {
    int inputs = Math.min(queued.get(), INPUTS_PER_TURN);
    Runnable end = turnEnd; // A fault clears the field, but this turn has to be ended.
    ON_LOOP.set(true);
    turning = Thread.currentThread();
    wallOrigin = null;
    try {
      for (int i = 0; i < inputs; i++) {
        now = UNREAD;
        Runnable input = urgent.poll();
        if (input == null) {
          input = inbox.remove();
        } else {
          inputs = i + 1;
        }
        if (!closed || input instanceof Awaited) {
          guarded(input);
        }
      }
      guarded(this::runDeferred);
      turning = null;
      guarded(end);
      guarded(this::setAlarm);
    } finally {
      ON_LOOP.set(false);
    }
    if (queued.addAndGet(-inputs) > 0) {
      Carrier.turnIsEnding();
      scheduleTurn();
    }
  }

  /** An alarm that is too early is left alone: most timers are cancelled long before it rings. */
  private void setAlarm() {
    long deadline = timers.nextDeadline();
    for (int i = 0; i < ALARM_TRIES && deadline < alarmAt && !closed && !timersHeld; i++) {
      now = UNREAD;
      Duration delay = Duration.ofNanos(Math.max(0, deadline - now()));
      try {
        Clock.Alarm next = clock.schedule(delay, () -> post(() -> ring(deadline)));
        cancelAlarm();
        alarm = next;
        alarmAt = deadline;
      } catch (Throwable e) {
        time.warn(e); // The later alarm stays, and the next turn tries again.
      }
    }
  }

  private void ring(long deadline) {
    if (deadline == alarmAt) {
      alarm = null;
      alarmAt = Long.MAX_VALUE;
    }
    if (!timersHeld) {
      timers.runDue(this::fire);
    }
  }

  /** A timer that was due at the same moment may have broken or closed the loop. */
  private void fire(Runnable timer) {
    if (!closed) {
      guarded(timer);
    }
  }

  private void cancelAlarm() {
    try {
      if (alarm != null) {
        alarm.cancel();
      }
    } catch (Throwable e) {
      time.warn(e);
    }
    alarm = null;
  }

  private void guarded(Runnable action) {
    try {
      action.run();
    } catch (Throwable e) { // The state may be half changed, so no further input may see it.
      if (closed) {
        LOG.error("{} met a fault in Muster after it had closed", name, e);
        return;
      }
      broken = true;
      close();
      // A handle that the host keeps must not keep the whole broken state in memory.
      timers = new TimerQueue(this::now);
      deferred.clear();
      turnEnd = () -> {};
      Consumer<Throwable> handler = onFault;
      guarded(() -> handler.accept(e));
    }
  }
}
