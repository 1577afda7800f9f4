package dev.muster.core.agent.work;

import dev.muster.api.Signal;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Outcome;
import dev.muster.core.shared.loop.Plugins;
import dev.muster.spi.proctrack.Container;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sends signals to one container in order, one at a time, from when the container exists. */
final class SignalQueue {
  private static final Logger LOG = LoggerFactory.getLogger(SignalQueue.class);

  /** More than this can only pile up behind a tracker that hangs, and are dropped. */
  private static final int MAX_QUEUED = 1024;

  /** A job's output may be on a file system that hangs, which must not put off its end. */
  private static final Duration ANNOUNCEMENT_TIMEOUT = Duration.ofSeconds(2);

  private final Machine machine;
  private final Runnable afterFatal;
  private final Deque<Queued> queue = new ArrayDeque<>(2);
  private @Nullable Container container;
  private @Nullable String announcement;
  private boolean sending;
  private int lastPassed;
  private int lastReleased;

  /** A user's signals are numbered from 1, and the kill sequence's have 0. */
  private record Queued(Signal signal, boolean tasksOnly, int number) {}

  /** {@code afterFatal} runs after each SIGTERM and SIGKILL. */
  SignalQueue(Machine machine, Runnable afterFatal) {
    this.machine = machine;
    this.afterFatal = afterFatal;
  }

  void connect(Container target) {
    container = target;
    sendNext();
  }

  /** The container is empty, and is not to be signalled again. */
  void disconnect() {
    container = null;
  }

  /** Has the line written before any signal that has yet to be sent. */
  void announce(String line) {
    announcement = line;
    sendNext();
  }

  void send(Signal signal) {
    add(new Queued(signal, false, 0));
  }

  /** Queues a user's signal, and gives what releases it. Signals are released in order. */
  Runnable hold(Signal signal, boolean tasksOnly) {
    int number = ++lastPassed;
    add(new Queued(signal, tasksOnly, number));
    return () -> {
      lastReleased = Math.max(lastReleased, number);
      sendNext();
    };
  }

  /** SIGKILL is never dropped, and waits behind no more than SIGCONT and SIGTERM. */
  private void add(Queued next) {
    if (next.signal.equals(Signal.KILL)
        && (queue.size() > 2 || queue.contains(next) || lastReleased < lastPassed)) {
      queue.clear();
    }
    if (queue.size() < MAX_QUEUED) {
      queue.addLast(next);
    }
    sendNext();
  }

  private void sendNext() {
    Container target = container;
    boolean due = !queue.isEmpty() && queue.getFirst().number <= lastReleased;
    if (sending || target == null || (!due && announcement == null)) {
      return;
    }
    sending = true;
    String line = announcement;
    announcement = null;
    if (line != null) {
      call(ANNOUNCEMENT_TIMEOUT, () -> target.announce(line), null);
    } else {
      Queued next = queue.removeFirst();
      call(
          machine.config().pluginTimeout(),
          () -> next.tasksOnly ? target.signalTasks(next.signal) : target.signal(next.signal),
          next.signal);
    }
  }

  /** The signal is null for an announcement. */
  private void call(Duration timeout, Plugins.Work<@Nullable Void> work, @Nullable Signal signal) {
    machine.plugins().callWithin(timeout, work, outcome -> sent(signal, outcome));
  }

  private void sent(@Nullable Signal signal, Outcome<@Nullable Void> outcome) {
    if (outcome.failed() && signal == null) {
      LOG.debug("A job was not told why it is being stopped: {}", outcome.error());
    } else if (outcome.failed()) {
      LOG.warn("A tracker could not send {}: {}", signal, outcome.error());
    }
    sending = false;
    if (Signal.TERM.equals(signal) || Signal.KILL.equals(signal)) {
      afterFatal.run();
    }
    sendNext();
  }
}
