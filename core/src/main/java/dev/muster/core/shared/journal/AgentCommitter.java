package dev.muster.core.shared.journal;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Comparators;
import dev.muster.api.spi.StateStore;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Outcome;
import dev.muster.core.shared.loop.Plugins;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.loop.Timer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Commits an agent's journal, and holds back what waits for that. With no store, nothing waits.
 *
 * <p>Unlike the controller, an agent goes on while its store fails: it still has tasks to watch and
 * kill. And most of its changes can be found out again after a crash, so they ride along with the
 * next commit that somebody {@linkplain #urge urges}. Each commit holds the whole state of one
 * moment.
 */
public final class AgentCommitter {
  private static final Logger LOG = LoggerFactory.getLogger(AgentCommitter.class);

  /** Changes that nobody waits for are stored after this long at the latest. */
  private static final Duration LINGER = Duration.ofSeconds(1);

  /** Heartbeats wait for the store, so it may be slow for only this part of the node timeout. */
  private static final int STALLS_PER_NODE_TIMEOUT = 8;

  private final Machine machine;
  private final Journal journal;
  private final Runnable deposed;
  private Runnable onTrouble = () -> {};

  /** These wait for the next commit. The list is null unless that commit was urged. */
  private @Nullable List<Waiter> next;

  /** These wait for the commit that is under way. The list is null unless that was urged. */
  private @Nullable List<Waiter> current;

  private @Nullable Timer linger;
  private Timer deadline = Timer.NONE;
  private String trouble = "";
  private boolean due;
  private boolean committing;
  private boolean verifying;

  private record Waiter(Runnable action, boolean outlastsFailure) {}

  public AgentCommitter(Machine machine, Journal journal, Runnable deposed) {
    this.machine = machine;
    this.journal = journal;
    this.deposed = deposed;
    journal.onChange(this::commitInTime);
    if (journal.log != null) {
      StoredClock.resume(machine, journal.log);
    }
  }

  public Journal journal() {
    return journal;
  }

  public boolean hasStore() {
    return journal.isKept();
  }

  /** Says why the store does not work, and is empty if it does. */
  public String trouble() {
    return trouble;
  }

  public boolean isFailing() {
    return !trouble.isEmpty();
  }

  /** Runs an action whenever {@link #trouble} changes. */
  public void onTrouble(Runnable action) {
    onTrouble = action;
  }

  /**
   * Has everything stored that changes until the end of this turn, and makes others wait for it.
   */
  public void urge() {
    if (hasStore() && next == null) {
      next = new ArrayList<>();
      commitSoon();
    }
  }

  /** As {@link #urge}, and appends even if nothing has changed, which fails if it is deposed. */
  public void verify() {
    verifying = true;
    urge();
  }

  /** Runs an action once every commit that was urged is done. */
  public void whenStored(Runnable action) {
    await(new Waiter(action, true));
  }

  /** As {@link #whenStored}, but does not wait for a store that fails. */
  public void whenStoredOrFailing(Runnable action) {
    if (isFailing()) {
      action.run();
    } else {
      await(new Waiter(action, false));
    }
  }

  private void await(Waiter waiter) {
    List<Waiter> group = next != null ? next : current;
    if (group == null) {
      waiter.action.run();
    } else {
      group.add(waiter);
    }
  }

  private void commitInTime() {
    if (linger == null) {
      linger = machine.loop().after(LINGER, this::commitSoon);
    }
  }

  private void commitSoon() {
    if (!due && !committing) {
      machine.loop().defer(this::commit);
    }
    due = true;
  }

  private void commit() {
    journal.saveTouched();
    if (linger != null) {
      linger.cancel();
      linger = null;
    }
    due = false;
    committing = true;
    current = next;
    next = null;
    FactLog log = requireNonNull(journal.log);
    if (!log.hasChanges() && !verifying) {
      committed();
      return;
    }
    verifying = false;
    Duration timeout =
        Comparators.min(
            machine.config().pluginTimeout(),
            Duration.ofNanos(machine.config().nodeTimeout().toNanos() / STALLS_PER_NODE_TIMEOUT));
    deadline =
        machine
            .loop()
            .after(timeout, () -> failing("it has not answered for " + Text.duration(timeout)));
    StoredClock.save(machine, log);
    append(journal.writer().orElseThrow().append(log.nextEntry()));
  }

  private void append(Plugins.Action call) {
    machine.storeCalls().call(Plugins.blocking(call), outcome -> appended(call, outcome));
  }

  private void appended(Plugins.Action call, Outcome<Boolean> outcome) {
    deadline.cancel();
    if (outcome.failure() instanceof StateStore.Deposed) {
      LOG.warn("This agent stops, because another has its store: {}", outcome.error());
      deposed.run();
    } else if (outcome.failed()) {
      failing(outcome.error());
      machine.loop().after(machine.config().retryInterval(), () -> append(call));
    } else {
      if (isFailing()) {
        LOG.warn("The agent's store works again");
        trouble = "";
        onTrouble.run();
      }
      committed();
    }
  }

  private void committed() {
    List<Waiter> done = current == null ? List.of() : current;
    current = null;
    committing = false;
    if (due) {
      machine.loop().defer(this::commit);
    }
    done.forEach(waiter -> waiter.action.run());
  }

  private void failing(String cause) {
    if (cause.equals(trouble)) {
      return;
    }
    LOG.warn("The agent's store fails, and nothing starts until it works: {}", cause);
    trouble = cause;
    List<Waiter> released = new ArrayList<>();
    for (List<Waiter> group : Arrays.asList(current, next)) {
      if (group != null) {
        group.stream().filter(waiter -> !waiter.outlastsFailure).forEach(released::add);
        group.removeIf(waiter -> !waiter.outlastsFailure);
      }
    }
    released.forEach(waiter -> waiter.action.run());
    onTrouble.run();
  }
}
