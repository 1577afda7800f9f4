package dev.muster.core.shared.fault;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.muster.api.spi.Address;
import dev.muster.api.spi.MachineFault;
import dev.muster.api.spi.MachineFault.Consequence;
import dev.muster.api.spi.Packet;
import dev.muster.api.spi.StateStore;
import dev.muster.api.spi.Transport;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.StoreWriter;
import dev.muster.core.shared.loop.Broken;
import dev.muster.core.shared.loop.Loop;
import dev.muster.core.shared.loop.LoopFuture;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Outcome;
import dev.muster.core.shared.loop.Promises;
import dev.muster.core.shared.loop.Subject;
import dev.muster.core.shared.loop.Text;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The part of a controller or an agent that outlasts a fault. It throws a broken machine away, and
 * builds the next from the store. If there is no store, or the faults go on, it stops for good.
 *
 * <p>Its state belongs to the loop of {@link #active}. Between two machines that is a spare loop,
 * which does nothing else.
 */
public abstract class Supervisor implements Transport.Receiver {
  private static final Logger LOG = LoggerFactory.getLogger(Supervisor.class);

  /** Faults count against each other for this long. */
  private static final Duration MEMORY = Duration.ofMinutes(10);

  private static final int MAX_FAULTS = 10;
  private static final Duration FIRST_BACK_OFF = Duration.ofMillis(100);
  private static final int MAX_DOUBLINGS = 6;
  private static final Duration RESTART_TIMEOUT = Duration.ofMinutes(2);
  private static final Duration STORE_RETRY = Duration.ofSeconds(1);

  protected final Promises promises = new Promises();
  protected final CompletableFuture<Void> stopped = new LoopFuture<>();
  private final Supplier<Machine> machines;
  private final List<Strike> strikes = new ArrayList<>(0);
  private @Nullable Machine active;
  private volatile Transport.@Nullable Receiver receiver;
  private volatile @Nullable MachineFault fatal;
  private @Nullable StoreWriter writer;
  private boolean closed;

  /** A request's fault has no subject, since failing the request is enough to end it. */
  private record Strike(Instant at, Optional<Subject> subject) {}

  protected Supervisor(Supplier<Machine> machines) {
    this.machines = machines;
  }

  /** Builds the parts on what is stored, and gives the way in for their packets. */
  protected abstract Transport.Receiver build(Machine machine, Journal journal) throws IOException;

  /** Sets the parts going, as the first input of their loop. */
  protected abstract void run();

  /** Lets go of the broken parts. Returns whether they were at work on a request. */
  protected abstract boolean discard(Throwable cause);

  /** Arranges that the next machine is rid of what has broken so many. Returns false if not. */
  protected abstract boolean setAside(Subject subject, int faults, Throwable cause);

  /** The store has every entry that the broken machine had committed. */
  protected void caughtUp() {}

  protected void deposed(StateStore.Deposed cause) {
    close();
  }

  /** Closes the machine and the {@link #promises}, and in the end completes {@link #stopped}. */
  protected abstract void shutDown(Machine machine);

  /** Builds the first machine, and reads the store on the calling thread. */
  protected final void open(@Nullable StateStore store) throws IOException {
    Journal journal = store == null ? Journal.none() : Journal.open(store);
    active = newMachine();
    install(active, journal);
  }

  /** Starts the first machine. */
  public void start(Transport transport) {
    Loop first = active().loop();
    promises.handTo(first);
    first.post(this::run);
    try {
      transport.open(this);
    } catch (RuntimeException e) {
      first.postAlways(first::close);
      throw e;
    }
  }

  @Override
  public final boolean receive(Packet packet) {
    Transport.Receiver present = receiver;
    return present != null && present.receive(packet);
  }

  @Override
  public final void reachable(Address peer) {
    Optional.ofNullable(receiver).ifPresent(present -> present.reachable(peer));
  }

  /** Any thread. */
  public final CompletableFuture<Void> stopped() {
    return stopped.copy();
  }

  /** Any thread. */
  public final Optional<MachineFault> fatalFault() {
    return Optional.ofNullable(fatal);
  }

  /** Any thread. */
  public final void close() {
    onActiveLoop(this::closeNow);
  }

  /** Stops for good, for a fault that no restart would mend. Any thread. */
  protected final void stopFor(Throwable thrown) {
    onActiveLoop(() -> stopNow(Broken.of(Subject.NONE, thrown)));
  }

  private synchronized Machine active() {
    return requireNonNull(active);
  }

  private void onActiveLoop(Runnable action) {
    Machine asked = active();
    Runnable follow = () -> onActiveLoop(action);
    asked.loop().postAlways(() -> (asked == active() ? action : follow).run());
  }

  private Machine newMachine() {
    Machine machine = machines.get();
    machine.promises(promises);
    machine.loop().onFault(thrown -> broke(machine, Broken.of(Subject.NONE, thrown)));
    return machine;
  }

  private void install(Machine machine, Journal journal) throws IOException {
    writer = journal.writer().orElse(null);
    receiver = build(machine, journal);
  }

  private void broke(Machine broken, Broken fault) {
    receiver = null;
    try {
      boolean ofRequest = letGo(broken, fault);
      Machine spare = machines.get();
      spare.configure(broken.config(), broken.configVersion());
      spare.loop().onFault(this::stopFor);
      moveTo(spare, () -> decide(spare, fault, ofRequest));
    } catch (Throwable second) { // Such as a heap that is still full. Nobody may be left waiting.
      broken.holdOutput(Machine.Outlet.OPEN); // All that it still says is that it has stopped.
      stopNow(fault);
      LOG.warn("No machine could be made to follow the broken one", second);
    }
  }

  /** The parts go first, since the fault may be that they have filled the heap. */
  private boolean letGo(Machine broken, Broken fault) {
    try {
      return discard(fault.fault());
    } finally {
      broken.cleanUp();
    }
  }

  /** The first input is queued before any that {@link #onActiveLoop} sends after it. */
  private synchronized void moveTo(Machine next, Runnable first) {
    active = next;
    next.loop().post(first);
  }

  private void decide(Machine spare, Broken fault, boolean ofRequest) {
    Instant now = spare.loop().wall(); // Each loop's monotonic time has an origin of its own.
    strikes.removeIf(strike -> Duration.between(strike.at, now).abs().compareTo(MEMORY) > 0);
    Optional<Subject> subject = ofRequest ? Optional.empty() : Optional.of(fault.subject());
    strikes.add(new Strike(now, subject));
    StoreWriter store = writer;
    if (store == null
        || strikes.stream().filter(s -> s.subject.isPresent()).count() >= MAX_FAULTS) {
      stopNow(fault);
      return;
    }
    int faults = (int) strikes.stream().filter(strike -> strike.subject.equals(subject)).count();
    boolean aside = !ofRequest && faults > 1 && setAside(fault.subject(), faults, fault.fault());
    spare.report(fault, aside ? Consequence.SET_ASIDE : Consequence.RESTART);
    int doublings = Math.min(strikes.size() - 2, MAX_DOUBLINGS);
    Duration backOff = doublings < 0 ? Duration.ZERO : FIRST_BACK_OFF.multipliedBy(1L << doublings);
    spare.loop().after(backOff, () -> readStore(spare, store));
    String late = "its store could not be read within " + Text.duration(RESTART_TIMEOUT);
    spare.loop().after(RESTART_TIMEOUT, () -> stopFor(new IOException(late, fault.fault())));
  }

  private void readStore(Machine spare, StoreWriter store) {
    spare
        .storeCalls()
        .<Journal>call(() -> completedFuture(store.reopen()), read -> restart(spare, store, read));
  }

  private void restart(Machine spare, StoreWriter store, Outcome<Journal> read) {
    Journal journal = read.value();
    Throwable failure = read.failure();
    if (failure instanceof StateStore.Deposed cause) {
      deposed(cause);
    } else if (failure instanceof IOException && !(failure instanceof StateStore.Damaged)) {
      spare.loop().after(STORE_RETRY, () -> readStore(spare, store));
    } else if (journal == null) {
      stopFor(requireNonNull(failure));
    } else {
      spare.loop().close();
      caughtUp();
      Machine next = newMachine();
      // It is built on its own loop, where a fault in the recovery is one like any other.
      moveTo(next, () -> recover(next, journal));
    }
  }

  private void recover(Machine next, Journal journal) {
    try {
      install(next, journal);
    } catch (IOException e) {
      throw Broken.of(Subject.NONE, e);
    }
    run();
    promises.handTo(next.loop());
  }

  private void stopNow(Broken fault) {
    if (!closed) {
      try {
        fatal = active().report(fault, Consequence.STOP);
      } finally {
        closeNow();
      }
    }
  }

  private void closeNow() {
    if (!closed) {
      closed = true;
      Machine last = active();
      try {
        shutDown(last);
      } catch (Throwable e) { // Nothing follows, so whoever waits must be told now.
        last.loop().close();
        try {
          promises.close(last);
        } finally {
          last.callbackNow(() -> stopped.complete(null));
        }
        throw e;
      }
    }
  }
}
