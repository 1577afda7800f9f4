package dev.muster.core.shared.journal;

import static java.util.Objects.requireNonNull;

import dev.muster.api.SchedulerException;
import dev.muster.api.spi.StateStore;
import dev.muster.core.shared.loop.Loop;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Outcome;
import dev.muster.core.shared.loop.Plugins;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.loop.Timer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Holds back whatever the controller says until what it has done is stored. One commit is under way
 * at a time, and all that happens meanwhile goes into the next.
 *
 * <p>While the store fails, the controller stands still: it takes no change, packet or timer.
 * Afterwards that looks like a pause of its own, for which it blames nobody.
 */
public final class Committer {
  private static final Logger LOG = LoggerFactory.getLogger(Committer.class);

  /** Keeps an entry well below what a database takes in one row. */
  private static final int MAX_UNSTORED_MIB = 64;

  private static final String FAILS = "the state store fails: ";

  private final Machine machine;
  private final Loop watch;
  private final Journal journal;
  private final FactLog log;
  private final StoreWriter store;
  private final Durable counters;
  private final Consumer<StateStore.Deposed> deposed;
  private Group next;
  private @Nullable Group committing;
  private @Nullable String trouble;
  private long troubleSince;
  private boolean askedLately;
  private Timer deadline = Timer.NONE;
  private boolean commitDeferred;

  /** The reply to a request. A query's has an answer that can be given without the store. */
  private record Reply(CompletableFuture<?> future, @Nullable Runnable answer) {}

  private record Output(Runnable action, boolean completesFuture) {}

  /** What waits for one commit. It holds none of the controller's state, and so may outlast it. */
  public static final class Group {
    private final Machine machine;
    private final Queue<Output> held = new ArrayDeque<>();
    private final List<Reply> replies = new ArrayList<>();

    private Group(Machine machine) {
      this.machine = machine;
    }

    /** Nobody will learn whether its commit was stored. */
    public void giveUp(String why) {
      replies.forEach(reply -> machine.failNow(reply.future, failure(reply, why)));
      replies.clear();
    }

    /** Its commit is stored. */
    public void release() {
      for (Output output; (output = held.poll()) != null; ) {
        output.action.run();
      }
    }

    private void answerWithoutStore(String why) {
      replies.stream().map(Reply::answer).filter(Objects::nonNull).forEach(Runnable::run);
      replies.removeIf(reply -> reply.answer != null);
      giveUp(why);
    }
  }

  /** {@code watch} is a loop whose timers go on while the machine's stand still. */
  public Committer(
      Machine machine,
      Loop watch,
      Journal journal,
      Durable counters,
      Consumer<StateStore.Deposed> deposed) {
    this.machine = machine;
    this.watch = watch;
    this.journal = journal;
    this.log = requireNonNull(journal.log);
    this.store = journal.writer().orElseThrow();
    this.next = new Group(machine);
    this.counters = counters;
    this.deposed = deposed;
    journal.onChange(this::commitSoon);
    machine.holdOutput(this::hold);
    StoredClock.resume(machine, log);
  }

  /** Begins to check the store whenever nothing has been stored for a while. */
  public void start() {
    machine.loop().after(machine.config().retryInterval(), this::checkIfIdle);
  }

  public record Failure(String cause, long since) {}

  public Optional<Failure> failure() {
    return Optional.ofNullable(trouble).map(cause -> new Failure(cause, troubleSince));
  }

  public boolean isFailing() {
    return trouble != null;
  }

  /** Refuses a change while the store fails, or is too far behind. */
  public void checkRoom() {
    if (trouble != null) {
      throw new SchedulerException(SchedulerException.Code.UNAVAILABLE, FAILS + trouble);
    }
    if (log.changedBytes() >> 20 >= MAX_UNSTORED_MIB) {
      throw new SchedulerException(
          SchedulerException.Code.LIMIT,
          MAX_UNSTORED_MIB + " MiB of changes are waiting for the state store");
    }
  }

  /** A request that is not to wait for a store that fails. */
  public void awaits(CompletableFuture<?> reply) {
    next.replies.add(new Reply(reply, null));
    commitSoon();
  }

  /** Should the store fail first, a query is answered all the same, as one that came later is. */
  public <T> void awaits(CompletableFuture<T> query, T answer) {
    next.replies.add(new Reply(query, () -> machine.completeNow(query, answer)));
    commitSoon();
  }

  /** The controller is closing. What is not stored by now is never said. */
  public void stop() {
    machine.holdOutput(Machine.Outlet.OPEN);
    openGroups().forEach(group -> group.giveUp("the controller has closed"));
  }

  /** After a fault, gives the futures that wait for the last commit, and drops all other output. */
  public Optional<Group> abandon() {
    openGroups().forEach(group -> group.held.removeIf(output -> !output.completesFuture));
    return Optional.ofNullable(committing);
  }

  private void hold(Runnable output, @Nullable CompletableFuture<?> dependent) {
    next.held.add(new Output(output, dependent != null));
    commitSoon();
  }

  private void commitSoon() {
    if (!commitDeferred && committing == null) {
      commitDeferred = true;
      // Behind what else the turn has deferred, so that a pass shares the commit of its cause.
      machine.loop().defer(() -> machine.loop().defer(this::commit));
    }
  }

  private void commit() {
    journal.saveTouched();
    counters.save(journal);
    commitDeferred = false;
    Group group = next;
    next = new Group(machine);
    if (log.hasChanges()) {
      StoredClock.save(machine, log);
      Plugins.Action append = store.append(log.nextEntry());
      committing = group;
      askedLately = true;
      ask(append);
    } else {
      group.release();
    }
  }

  private void checkIfIdle() {
    if (!askedLately && committing == null && !commitDeferred) {
      committing = new Group(machine);
      ask(store::check);
    }
    askedLately = false;
    start();
  }

  private void ask(Plugins.Action call) {
    Duration timeout = machine.config().pluginTimeout();
    if (trouble == null) {
      deadline =
          machine
              .loop()
              .after(timeout, () -> failing("it has not answered for " + Text.duration(timeout)));
    }
    // Behind a backlog of inputs, the answer would leave the store and the nodes idle meanwhile.
    machine.storeCalls().callUrgently(Plugins.blocking(call), outcome -> answered(call, outcome));
  }

  private void answered(Plugins.Action call, Outcome<Boolean> outcome) {
    deadline.cancel();
    if (outcome.failure() instanceof StateStore.Deposed cause) {
      LOG.warn("This controller stops, because another has its store: {}", outcome.error());
      openGroups().forEach(group -> group.giveUp(FAILS + outcome.error()));
      failing(outcome.error());
      deposed.accept(cause);
    } else if (outcome.failed()) {
      failing(outcome.error());
      Duration pause = machine.config().retryInterval();
      watch.post(() -> watch.after(pause, () -> machine.loop().post(() -> ask(call))));
    } else {
      if (trouble != null) {
        LOG.warn("The state store works again");
        trouble = null;
        machine.standStill(false);
      }
      log.lastEntryIsStored();
      requireNonNull(committing).release();
      committing = null;
      commitSoon();
    }
  }

  private void failing(String cause) {

    if (trouble == null) {
      LOG.warn("The state store fails, and changes are refused until it works: {}", cause);
      machine.standStill(true);
      troubleSince = machine.now();
    }
    trouble = cause;
    openGroups().forEach(group -> group.answerWithoutStore(FAILS + cause));
  }

  private List<Group> openGroups() {
    return committing == null ? List.of(next) : List.of(committing, next);
  }

  private static SchedulerException failure(Reply reply, String why) {
    return reply.answer == null
        ? new SchedulerException(
            SchedulerException.Code.OUTCOME_UNKNOWN,
            "the request may or may not take effect, because " + why)
        : new SchedulerException(SchedulerException.Code.UNAVAILABLE, why);
  }
}
