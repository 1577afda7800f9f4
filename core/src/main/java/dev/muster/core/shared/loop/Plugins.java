package dev.muster.core.shared.loop;

import static java.util.Objects.requireNonNull;

import dev.muster.api.spi.Threading;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Calls plugins off the loop, and brings their results back to it as inputs. */
public final class Plugins {
  private static final Logger LOG = LoggerFactory.getLogger(Plugins.class);

  private final Loop loop;
  private final Executor executor;
  private final InlineCalls inline;

  /** The plugins that are called on the loop, or null if calls go to the executor. */
  private final @Nullable List<? extends Threading> neverBlocking;

  private final boolean prompt;

  Plugins(Loop loop, Executor executor) {
    this(loop, executor, new InlineCalls(loop), null, false);
  }

  private Plugins(
      Loop loop,
      Executor executor,
      InlineCalls inline,
      @Nullable List<? extends Threading> neverBlocking,
      boolean prompt) {
    this.prompt = prompt;
    this.neverBlocking = neverBlocking;
    this.loop = loop;
    this.executor = executor;
    this.inline = inline;
  }

  /** For calls to this plugin, which are made on the loop if it never blocks. */
  public Plugins of(Threading plugin) {
    return inline.admits(plugin)
        ? new Plugins(loop, executor, inline, List.of(plugin), false)
        : this;
  }

  /** For work that calls all these plugins. Its result still comes as a later input. */
  public Plugins of(List<? extends Threading> all) {
    return of(all, false);
  }

  /**
   * The same, but if they never block, a result that is there when they return is heard within the
   * call. That suits an effect whose result is an event of its own state machine.
   */
  public Plugins promptly(List<? extends Threading> all) {
    return of(all, true);
  }

  private Plugins of(List<? extends Threading> all, boolean prompt) {
    for (Threading plugin : all) {
      if (!inline.admits(plugin)) {
        return this;
      }
    }
    return new Plugins(loop, executor, inline, all, prompt);
  }

  /** Code that starts some plugin work. */
  @FunctionalInterface
  public interface Work<T extends @Nullable Object> {
    CompletionStage<? extends T> start() throws Exception;
  }

  /** Plugin code that is done when it returns. */
  @FunctionalInterface
  public interface Action {
    void run() throws Exception;
  }

  public static Work<Boolean> blocking(Action action) {
    return () -> {
      action.run();
      return CompletableFuture.completedFuture(true);
    };
  }

  /** Starts some work on the calling thread. What it throws becomes the failure of its stage. */
  public static <T extends @Nullable Object> CompletionStage<T> stageOf(Work<T> work) {
    try {
      return requireNonNull(work.start(), "the plugin returned null").thenApply(value -> value);
    } catch (Throwable failure) {
      return CompletableFuture.failedStage(failure);
    }
  }

  /** Asks a plugin, on the loop, what it must answer at once. One that fails gets the default. */
  public static <T> T ask(String what, Supplier<T> question, T otherwise) {
    try {
      return requireNonNull(question.get(), "the answer is null");
    } catch (Throwable e) { // Whatever a plugin throws is no fault of the machine's.
      warn(what, e);
      return otherwise;
    }
  }

  /** As {@link #ask}, for a call with no answer. */
  public static void tell(String what, Runnable call) {
    try {
      call.run();
    } catch (Throwable e) {
      warn(what, e);
    }
  }

  private static void warn(String what, Throwable thrown) {
    LOG.warn("{} failed: {}", what, new Outcome<>(null, thrown).error());
  }

  /** Runs an action that leads into a plugin's code, and whose result does not matter. */
  public void run(Runnable action) {
    try {
      execute(action);
    } catch (RejectedExecutionException e) {
      action.run(); // Shutting down, and the plugin may be waiting for it.
    }
  }

  /** Calls a plugin. The caller's state keeps the deadline, and hears a late result too. */
  public <T extends @Nullable Object> PluginCall call(Work<T> work, Consumer<Outcome<T>> then) {
    return start(new Invocation<>(work, then)).call;
  }

  /** As {@link #call}, but the result goes ahead of the inputs that wait for the loop. */
  public <T extends @Nullable Object> void callUrgently(Work<T> work, Consumer<Outcome<T>> then) {
    Invocation<T> invocation = new Invocation<>(work, then);
    invocation.urgent = true;
    start(invocation);
  }

  /** Calls a plugin, and at the deadline interrupts it and reports that as its failure. */
  public <T extends @Nullable Object> void callWithin(
      Duration timeout, Work<T> work, Consumer<Outcome<T>> then) {
    Invocation<T> invocation = start(new Invocation<>(work, then));
    if (!invocation.answered) {
      Runnable expired =
          () -> {
            invocation.call.interrupt();
            var late = new TimeoutException("no answer in " + Text.duration(timeout));
            invocation.tell(new Outcome<>(null, late));
          };
      invocation.call.expireAfter(loop, timeout, expired);
      invocation.hasDeadline = true;
    }
  }

  private <T extends @Nullable Object> Invocation<T> start(Invocation<T> invocation) {
    try {
      execute(invocation);
    } catch (RejectedExecutionException e) {
      invocation.accept(null, e);
    }
    if (invocation.early != null) {
      invocation.tell(invocation.early);
    }
    return invocation;
  }

  private void execute(Runnable task) {
    if (neverBlocking == null) {
      executor.execute(task);
    } else {
      inline.run(neverBlocking, task);
    }
  }

  /** Starts a plugin's work when it is run, and then takes the result to the loop. */
  private final class Invocation<T extends @Nullable Object>
      implements Runnable, BiConsumer<@Nullable T, @Nullable Throwable> {
    final PluginCall call = new PluginCall();
    private final Work<T> work;
    private final Consumer<Outcome<T>> then;

    /** Whether the result is on its way to the loop, and so needs no deadline. */
    volatile boolean answered;

    boolean hasDeadline;
    boolean urgent;

    /** The loop's thread, while it is within a prompt call, and the result that it got there. */
    private @Nullable Thread caller;

    @Nullable Outcome<T> early;

    Invocation(Work<T> work, Consumer<Outcome<T>> then) {
      this.work = work;
      this.then = then;
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // The stage's failure goes to the consumer.
    public void run() {
      if (loop.isBroken()) {
        return; // The turn that asked for it may be the one that broke.
      }
      boolean onLoop = neverBlocking != null;
      if (onLoop) {
        call.beginOnLoop(loop.now());
        caller = prompt ? Thread.currentThread() : null;
      } else if (!call.enter(loop.readClock())) {
        accept(null, new TimeoutException("no plugin thread was free before the deadline"));
        return;
      }
      try {
        var stage = requireNonNull(work.start(), "the plugin returned null");
        Carrier.callReturned(stage);
        stage.whenComplete(this);
      } catch (Throwable failure) { // Whatever a plugin throws is its result, errors too.
        accept(null, failure);
      } finally {
        caller = null;
        if (!onLoop) {
          call.leave();
        }
      }
    }

    @Override
    public void accept(@Nullable T value, @Nullable Throwable failure) {
      answered = true;
      if (caller == Thread.currentThread()) {
        early = new Outcome<>(value, failure);
      } else if (urgent) {
        loop.postUrgently(() -> tell(new Outcome<>(value, failure)));
      } else {
        loop.post(() -> tell(new Outcome<>(value, failure)));
      }
    }

    void tell(Outcome<T> outcome) {
      if (!hasDeadline || call.settle()) {
        then.accept(outcome);
      }
    }
  }
}
