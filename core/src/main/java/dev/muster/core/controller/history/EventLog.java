package dev.muster.core.controller.history;

import static java.util.Objects.requireNonNull;

import dev.muster.api.ClusterListener;
import dev.muster.api.Event;
import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.SchedulerException;
import dev.muster.api.StepId;
import dev.muster.api.StepState;
import dev.muster.api.Subscription;
import dev.muster.core.controller.count.Census;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Promises;
import dev.muster.core.shared.view.EventBatch;
import dev.muster.core.shared.view.EventRecord;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Numbers events, keeps the latest in a ring, and lets each listener read it at its own pace. */
public final class EventLog {
  /** Hosts configure this logger by its documented name, which does not follow the package. */
  private static final Logger LOG = LoggerFactory.getLogger("dev.muster.core.event.EventLog");

  private static final int CAPACITY = 1 << 16;
  private static final int BATCH = 1024;
  private static final int MAX_POLLS = 1 << 16;

  public final Cause started = new Cause("started on ");
  public final Cause launched = new Cause("launched on ");

  private final Promises promises;
  private final List<Event> ring = new ArrayList<>();

  /** The user of each event's job, who may still ask for it when the job is forgotten. */
  private final List<@Nullable String> owners = new ArrayList<>();

  private final List<Reader> readers = new ArrayList<>();
  private final List<Runnable> polls = new ArrayList<>();
  private Census census = new Census();
  private @Nullable Machine machine;

  /** The cursors of the event that came first, of the oldest that is kept, and of the latest. */
  private long first;

  private long oldest;
  private long last;
  private boolean deliveryDeferred;

  /** Gives what a reader may see of an event, whose job has this user. */
  public interface Filter {
    Event show(Event event, Optional<String> owner);
  }

  public EventLog(Promises promises) {
    this.promises = promises;
  }

  /**
   * Goes on after the last stored event. Those of an earlier controller count as missed. After a
   * fault, the stored ones are kept for the listeners, and the rest are taken back.
   */
  public void resume(Machine next, long lastCursor) {
    first = machine == null ? lastCursor + 1 : first;
    oldest = Math.min(Math.max(oldest, first), lastCursor + 1);
    last = lastCursor;
    machine = next;
    census = new Census();
    polls.clear();
    for (Reader reader : readers) {
      reader.cursor = Math.min(reader.cursor, last);
      reader.busy = reader.listening;
    }
    deliveryDeferred = true;
    next.loop().defer(this::deliverAll);
  }

  public Census census() {
    return census;
  }

  public long lastCursor() {
    return last;
  }

  public Event job(JobId job, JobSpec spec, JobState entered, String cause) {
    return append(Event.Type.JOB_STATE, spec, job, null, null, entered, cause);
  }

  /** The start of a staged job, which its node has made at an earlier time. */
  public Event lateStart(JobId job, JobSpec spec, Instant time, String cause) {
    String state = JobState.RUNNING.name();
    return append(
        new EventRecord(++last, time, Event.Type.JOB_STATE, job, null, null, state, cause), spec);
  }

  public Event step(StepId step, JobSpec spec, StepState entered, String cause) {
    return append(Event.Type.STEP_STATE, spec, step.job(), step, null, entered, cause);
  }

  public Event jobNote(JobId job, JobSpec spec, @Nullable String node, String message) {
    return append(Event.Type.JOB_NOTE, spec, job, null, node, null, message);
  }

  /** {@code about} is the phase that was entered, or the cause of the hold that is meant. */
  public Event node(Event.Type type, String node, @Nullable Enum<?> about, String message) {
    return append(type, null, null, null, node, about, message);
  }

  /** An event that is about no job and no node. */
  public void cluster(Event.Type type, String message) {
    append(type, null, null, null, null, null, message);
  }

  public void reconfigured(long version, String remark) {
    cluster(Event.Type.RECONFIGURED, "configuration version " + version + remark);
  }

  /** Any thread may call this. A cursor beyond the last event means from now on. */
  public Subscription subscribe(long afterCursor, ClusterListener listener) {
    Reader reader = new Reader(listener);
    promises.post(
        () -> {
          reader.cursor = Math.min(afterCursor, last);
          readers.add(reader);
          reader.deliver();
        });
    return reader;
  }

  /** Answers once there are events after the cursor; at once if the cursor is beyond the last. */
  public void poll(long afterCursor, Filter filter, CompletableFuture<EventBatch> reply) {
    if (afterCursor != last) {
      machine().complete(reply, batchAfter(Math.min(afterCursor, last), filter));
    } else if (polls.size() == MAX_POLLS) {
      throw new SchedulerException(
          SchedulerException.Code.LIMIT, MAX_POLLS + " clients are waiting for events");
    } else {
      polls.add(() -> machine().complete(reply, batchAfter(afterCursor, filter)));
    }
  }

  /** With no filter, the events are copied without being looked at. */
  private EventBatch batchAfter(long afterCursor, @Nullable Filter filter) {
    long missed = Math.max(0, oldest - 1 - afterCursor);
    long start = afterCursor + missed + 1;
    int count = (int) Math.min(BATCH, last - start + 1);
    List<Event> batch = new ArrayList<>(count);
    while (batch.size() < count) {
      int from = slot(start + batch.size());
      batch.addAll(ring.subList(from, Math.min(CAPACITY, from + count - batch.size())));
    }
    for (int i = 0; filter != null && i < count; i++) {
      batch.set(i, filter.show(batch.get(i), Optional.ofNullable(owners.get(slot(start + i)))));
    }
    return new EventBatch(missed, batch, start + count - 1);
  }

  private Event append(
      Event.Type type,
      @Nullable JobSpec spec,
      @Nullable JobId job,
      @Nullable StepId step,
      @Nullable String node,
      @Nullable Enum<?> entered,
      String message) {
    String state = entered == null ? null : entered.name();
    return append(
        new EventRecord(++last, machine().loop().wall(), type, job, step, node, state, message),
        spec);
  }

  private Event append(Event event, @Nullable JobSpec spec) {
    String owner = spec == null ? null : spec.user().orElse(null);
    oldest = Math.max(oldest, last - CAPACITY + 1);
    if (slot(last) == ring.size()) {
      ring.add(event);
      owners.add(owner);
    } else {
      ring.set(slot(last), event);
      owners.set(slot(last), owner);
    }
    LOG.debug("{}", event);
    if (!(readers.isEmpty() && polls.isEmpty()) && !deliveryDeferred) {
      deliveryDeferred = true;
      machine().loop().defer(this::deliverAll);
    }
    return event;
  }

  private void deliverAll() {
    deliveryDeferred = false;
    readers.forEach(Reader::deliver);
    polls.forEach(Runnable::run);
    polls.clear();
  }

  private Machine machine() {
    return requireNonNull(machine);
  }

  private int slot(long cursor) {
    return (int) ((cursor - first) % CAPACITY);
  }

  private final class Reader implements Subscription {
    private final ClusterListener listener;
    private volatile boolean closed;
    private long cursor;

    /** Whether a batch is on its way, and whether it has left for the listener. */
    private boolean busy;

    private boolean listening;

    Reader(ClusterListener listener) {
      this.listener = listener;
    }

    @Override
    public void close() {
      closed = true;
      promises.post(() -> readers.remove(this));
    }

    void deliver() {
      if (busy || closed || cursor == last) {
        return;
      }
      EventBatch batch = batchAfter(cursor, null);
      busy = true;
      machine().whenStored(() -> send(batch));
    }

    private void send(EventBatch batch) {
      cursor = batch.cursor();
      listening = true;
      machine()
          .callbackNow(
              () -> {
                batch.tell(listener, () -> !closed);
                promises.post(this::delivered);
              });
    }

    private void delivered() {
      busy = false;
      listening = false;
      deliver();
    }
  }
}
