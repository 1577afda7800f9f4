package dev.muster.core.event;

import dev.muster.api.Event;
import dev.muster.api.EventListener;
import dev.muster.api.JobId;
import dev.muster.api.JobState;
import dev.muster.api.NodePhase;
import dev.muster.api.StepId;
import dev.muster.api.StepState;
import dev.muster.api.Subscription;
import dev.muster.core.loop.Machine;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Numbers events, keeps the latest in a ring, and lets each listener read it at its own pace. */
public final class EventLog {
  private static final Logger LOG = LoggerFactory.getLogger(EventLog.class);
  private static final int CAPACITY = 1 << 16;
  private static final int BATCH = 1024;

  private final Machine machine;
  private final List<Event> ring = new ArrayList<>();
  private final List<Reader> readers = new ArrayList<>();
  private long last;
  private boolean deliveryDeferred;

  public EventLog(Machine machine) {
    this.machine = machine;
  }

  public Event job(JobId job, JobState entered, String cause) {
    return append(Event.Type.JOB_STATE, job, null, null, entered, cause);
  }

  public Event step(StepId step, StepState entered, String cause) {
    return append(Event.Type.STEP_STATE, step.job(), step, null, entered, cause);
  }

  public Event jobNote(JobId job, @Nullable String node, String message) {
    return append(Event.Type.JOB_NOTE, job, null, node, null, message);
  }

  public Event node(Event.Type type, String node, @Nullable NodePhase entered, String message) {
    return append(type, null, null, node, entered, message);
  }

  public void reconfigured(long version) {
    append(Event.Type.RECONFIGURED, null, null, null, null, "configuration version " + version);
  }

  /** Any thread. A cursor beyond the last event means from now on. */
  public Subscription subscribe(long afterCursor, EventListener listener) {
    Reader reader = new Reader(listener);
    machine
        .loop()
        .post(
            () -> {
              reader.cursor = Math.min(afterCursor, last);
              readers.add(reader);
              reader.deliver();
            });
    return reader;
  }

  private Event append(
      Event.Type type,
      @Nullable JobId job,
      @Nullable StepId step,
      @Nullable String node,
      @Nullable Enum<?> entered,
      String message) {
    Event event =
        new EventRecord(++last, machine.loop().wall(), type, job, step, node, entered, message);
    if (ring.size() < CAPACITY) {
      ring.add(event);
    } else {
      ring.set(slot(last), event);
    }
    LOG.debug("{}", event);
    if (!readers.isEmpty() && !deliveryDeferred) {
      deliveryDeferred = true;
      machine.loop().defer(this::deliverAll);
    }
    return event;
  }

  private void deliverAll() {
    deliveryDeferred = false;
    readers.forEach(Reader::deliver);
  }

  private static int slot(long cursor) {
    return (int) ((cursor - 1) % CAPACITY);
  }

  private final class Reader implements Subscription {
    private final EventListener listener;
    private volatile boolean closed;
    private long cursor;
    private boolean busy;

    Reader(EventListener listener) {
      this.listener = listener;
    }

    @Override
    public void close() {
      closed = true;
      machine.loop().post(() -> readers.remove(this));
    }

    void deliver() {
      if (busy || closed || cursor == last) {
        return;
      }
      long missed = Math.max(0, last - ring.size() - cursor);
      cursor += missed;
      List<Event> batch = new ArrayList<>();
      while (cursor < last && batch.size() < BATCH) {
        batch.add(ring.get(slot(++cursor)));
      }
      busy = true;
      machine.callback(() -> tell(missed, batch));
    }

    private void tell(long missed, List<Event> batch) {
      if (missed > 0) {
        shielded(() -> listener.onMissed(missed));
      }
      batch.forEach(event -> shielded(() -> listener.onEvent(event)));
      machine
          .loop()
          .post(
              () -> {
                busy = false;
                deliver();
              });
    }

    private void shielded(Runnable call) {
      try {
        if (!closed) {
          call.run();
        }
      } catch (Throwable e) { // Not even an error may cost the listener its later events.
        LOG.warn("An event listener threw", e);
      }
    }
  }
}
