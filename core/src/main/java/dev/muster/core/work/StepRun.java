package dev.muster.core.work;

import static java.util.Objects.requireNonNull;

import com.google.common.math.LongMath;
import dev.muster.api.Channel;
import dev.muster.api.ExitStatus;
import dev.muster.api.NodeHold;
import dev.muster.api.Signal;
import dev.muster.api.Usage;
import dev.muster.api.Wait;
import dev.muster.api.spi.JobContext;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.api.spi.StepContext;
import dev.muster.core.journal.Durable;
import dev.muster.core.journal.Journal;
import dev.muster.core.loop.Deadline;
import dev.muster.core.loop.Outcome;
import dev.muster.core.loop.PluginCall;
import dev.muster.core.loop.Plugins;
import dev.muster.core.loop.Text;
import dev.muster.core.loop.Timer;
import dev.muster.core.protocol.Notice;
import dev.muster.core.protocol.Order;
import dev.muster.core.supervise.Inspection;
import dev.muster.core.tree.Position;
import dev.muster.core.uplink.Waits;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.ProcessTracker;
import dev.muster.spi.proctrack.StartException;
import dev.muster.spi.proctrack.StartRequest;
import dev.muster.spi.proctrack.TaskListener;
import java.time.Duration;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One step on this node, from its launch order until its container is destroyed.
 *
 * <p>Its result is reported when the container is empty, every task has exited and all output has
 * ended, which are three events with a deadline each.
 */
final class StepRun implements KillSequence.Owner, Durable {
  static final long NO_LIMIT = Long.MAX_VALUE;

  private static final Logger LOG = LoggerFactory.getLogger(StepRun.class);

  /** Only a process that has escaped its container keeps a stream open for this long. */
  private static final Duration LAST_WORDS = Duration.ofSeconds(10);

  /** What the two pipes of a task that is gone can still hold, at the most. */
  private static final long PIPE_BYTES_PER_TASK = 2 << 20;

  enum Phase {
    AWAITING_PROLOG,
    /** The intent to start it is being stored. */
    INTENDED,
    /** Its container is being started, or recovered. */
    STARTING,
    /** The container exists, or its start is overdue. */
    RUNNING,
    /** The container is empty; exits and output may still be on their way. */
    EMPTIED,
    DESTROYING,
    GONE
  }

  enum Ending {
    NONE,
    WITH_GRACE,
    AT_ONCE
  }

  private final Workshop shop;
  private final JobWork job;
  final Order.Launch launch;
  final Position position;
  private final StepContext context;
  final TaskLedger ledger;
  private final Waits.Slot wait;
  final KillSequence kill;
  private final StepPipes pipes;
  final BitSet signalsSeen = new BitSet(0);
  Phase phase = Phase.AWAITING_PROLOG;
  private @Nullable PluginCall starting;
  private @Nullable Container container;
  Ending onceStarted = Ending.NONE;
  Optional<String> handle = Optional.empty();
  long limitAt = NO_LIMIT;
  private Timer timeLimit = Timer.NONE;
  private boolean inherited;
  private boolean adopted;
  boolean remarked;
  boolean failureTold;
  boolean reported;
  boolean stuck;

  StepRun(
      Workshop shop, JobWork job, JobContext jobContext, Order.Launch launch, Position position) {
    this.shop = shop;
    this.job = job;
    this.launch = launch;
    this.position = position;
    this.context = Contexts.step(jobContext, launch, position.rank());
    this.ledger = new TaskLedger(context.ranks());
    this.wait = shop.waits.slot(launch.attempt(), launch.step().number());
    this.kill = new KillSequence(shop.machine, wait, this);
    this.pipes = new StepPipes(shop, launch);
  }

  /** The order is new. */
  void accept() {
    long limit = Math.min(jobLimit(), stepLimit());
    limitAt = limit == NO_LIMIT ? NO_LIMIT : LongMath.saturatedAdd(shop.machine.now(), limit);
    enforceTimeLimit(limitAt);
    RunFacts.saveOrder(this, shop.journal);
    changed();
  }

  /** It is an earlier agent's. A start that may have happened is never repeated. */
  void carryOn() {
    inherited = true;
    if (stuck) {
      pipes.close();
    } else if (!reported) {
      // Tasks that ended in time while no agent was there get a moment to say so.
      enforceTimeLimit(
          Math.max(limitAt, shop.machine.now() + shop.config().retryInterval().toNanos()));
    }
    if (phase == Phase.AWAITING_PROLOG) {
      return;
    }
    adopted = true;
    if (!ledger.knowsChannels()) {
      ledger.expectChannels(
          TaskLedger.streamedChannels(Draft.request(context, List.of(), new Listener())));
    }
    ProcessTracker tracker = shop.site.trackerFor(launch.spec()).orElse(null);
    if (tracker == null) {
      recovered(
          new Outcome<>(null, new IllegalStateException(shop.site.whyNoTracker(launch.spec()))));
      return;
    }
    Adoption adoption = new Adoption(context, handle, new Listener());
    awaitContainer(
        tracker,
        () -> adoption.carryOut(shop.site.setups(), tracker),
        outcome -> {
          if (isUntouched()
              && Optional.empty().equals(outcome.value())
              && adoption.neverStarted(tracker)) {
            startAfterAll();
          } else {
            recovered(outcome);
          }
        });
  }

  @Override
  public void save(Journal journal) {
    RunFacts.save(this, shop.machine, journal);
  }

  @Override
  public void changed() {
    shop.journal.touch(this);
  }

  int number() {
    return launch.step().number();
  }

  /** Whether it was declared unkillable, and is not gone yet. */
  boolean isStuck() {
    return stuck && (phase == Phase.RUNNING || phase == Phase.STARTING);
  }

  /** The prolog is done. */
  void start() {
    if (phase != Phase.AWAITING_PROLOG || shop.intents.isDetaching()) {
      return;
    }
    if (inherited && !job.isConfirmed()) {
      return; // While no agent was here, the job may have been cancelled, or have run elsewhere.
    }
    ProcessTracker tracker = shop.site.trackerFor(launch.spec()).orElse(null);
    if (tracker != null) {
      phase = Phase.INTENDED;
      changed();
      shop.intents.afterStoring(wait, () -> startWith(tracker));
    } else if (!context.id().isExtern()) { // With no tracker to hold it, that is only accounted.
      phase = Phase.STARTING;
      started(new Outcome<>(null, StartException.jobFault(shop.site.whyNoTracker(launch.spec()))));
    }
  }

  void terminate() {
    end(Ending.WITH_GRACE);
  }

  void killNow() {
    end(Ending.AT_ONCE);
  }

  void signal(int serial, Signal signal, boolean tasksOnly) {
    if (!signalsSeen.get(serial)) {
      signalsSeen.set(serial);
      changed();
      if (signal.equals(Signal.KILL)) {
        if (phase == Phase.AWAITING_PROLOG || phase == Phase.INTENDED) {
          // No verdict is fixed, so without a status the other nodes' success would be the step's.
          ledger.writeOff(ExitStatus.signalled(signal), true);
        }
        killNow();
      } else {
        kill.pass(signal, tasksOnly);
      }
    }
  }

  @Override
  public void emptied() {
    phase = Phase.EMPTIED;
    timeLimit.cancel();
    pipes.tasksAreGone(PIPE_BYTES_PER_TASK * context.ranks().size());
    if (container == null || hasHeardAll()) {
      finish();
    } else {
      wait.until(
          Wait.Kind.CLEANUP,
          LAST_WORDS,
          "it will stop waiting for the last exit or output",
          this::finish);
    }
  }

  @Override
  public void unkillable(List<ProcessInfo> found) {
    if (stuck) {
      return;
    }
    stuck = true;
    List<ProcessInfo> survivors = container == null ? requireNonNull(starting).stack() : found;
    job.unkillable(context, survivors);
    report();
  }

  private void end(Ending how) {
    changed();
    switch (phase) {
      case AWAITING_PROLOG, INTENDED -> kill.emptied();
      case STARTING -> onceStarted = onceStarted.compareTo(how) < 0 ? how : onceStarted;
      case RUNNING -> {
        if (how == Ending.WITH_GRACE) {
          kill.terminate();
        } else if (how == Ending.AT_ONCE) {
          kill.killNow();
        }
      }
      case DESTROYING -> {
        if (job.ending != null) {
          pipes.stopAwaitingDelivery();
        }
      }
      case EMPTIED, GONE -> {}
    }
  }

  private void startWith(ProcessTracker tracker) {
    if (phase != Phase.INTENDED) {
      return;
    }
    phase = Phase.STARTING;
    this.<Container>awaitContainer(
        tracker,
        () -> {
          StartRequest request = Draft.request(context, shop.site.setups(), new Listener());
          int channels = TaskLedger.streamedChannels(request);
          if (channels > 0) {
            shop.machine.loop().post(() -> ledger.expectChannels(channels));
          }
          return tracker.start(request);
        },
        this::started);
  }

  private <T> void awaitContainer(
      ProcessTracker tracker, Plugins.Work<T> work, Consumer<Outcome<T>> then) {
    Duration timeout = tracker.startTimeout();
    wait.until(
        Wait.Kind.LAUNCH,
        timeout,
        shop.node().name() + " will be drained",
        () -> startOverdue(tracker.name(), timeout));
    shop.intents.began();
    starting =
        shop.machine
            .plugins()
            .call(
                work,
                outcome -> {
                  if (phase == Phase.STARTING) {
                    shop.intents.ended();
                  }
                  then.accept(outcome);
                });
  }

  /** Whether no agent has seen any sign of its tasks. */
  private boolean isUntouched() {
    return phase == Phase.STARTING
        && handle.isEmpty()
        && !reported
        && !failureTold
        && !kill.hasBegun()
        && !ledger.anyExited();
  }

  /** The last agent died between its intent and the launch. */
  private void startAfterAll() {
    phase = Phase.AWAITING_PROLOG;
    adopted = false;
    wait.clear();
    changed();
    if (onceStarted == Ending.NONE) {
      start();
    } else {
      if (onceStarted == Ending.AT_ONCE) {
        ledger.writeOff(ExitStatus.signalled(Signal.KILL), true);
      }
      kill.emptied();
    }
  }

  private void recovered(Outcome<Optional<Container>> outcome) {
    Optional<Container> found = outcome.value();
    if (found != null && found.isPresent()) {
      started(new Outcome<>(found.get(), null));
      return;
    }
    if (phase == Phase.STARTING && found == null) {
      blameNode("step " + context.id() + " could not be recovered: " + outcome.error());
    } else if (phase == Phase.STARTING
        && !kill.hasBegun()
        && (context.ranks().isEmpty() || !ledger.allExited())) {
      job.tell(
          new Notice.StepTrouble(
              launch.step(),
              Notice.Trouble.NODE_FAULT,
              "step " + context.id() + " was lost when the agent restarted"));
    }
    kill.emptied();
  }

  private void started(Outcome<Container> outcome) {
    container = outcome.value();
    if (container == null) {
      startFailed(outcome);
      kill.emptied();
      return;
    }
    if (!ledger.knowsChannels()) {
      ledger.expectChannels(0);
    }
    if (shop.notebook.hasStore()) {
      handle = Optional.of(container.handle());
    }
    kill.connect(container);
    pipes.connect(container);
    if (phase == Phase.STARTING) {
      phase = Phase.RUNNING;
      wait.clear();
      kill.carryOn();
    }
    end(onceStarted);
    advance();
  }

  private void startFailed(Outcome<Container> outcome) {
    if (phase != Phase.STARTING) {
      return; // It was overdue, and that has been reported.
    }
    String message = "step " + context.id() + " could not start: " + outcome.error();
    if (outcome.failure() instanceof StartException refusal && !refusal.isNodeFault()) {
      ledger.writeOff(refusal.exitStatus(), false);
      job.tell(new Notice.StepTrouble(launch.step(), Notice.Trouble.STEP_FAILED, message));
    } else {
      blameNode(message);
    }
  }

  private void startOverdue(String tracker, Duration timeout) {
    String message =
        "tracker "
            + tracker
            + (adopted ? " did not recover step " : " did not start step ")
            + context.id()
            + " within "
            + Text.duration(timeout);
    PluginCall call = requireNonNull(starting);
    job.tell(new Notice.Captured(launch.attempt(), message, Inspection.evidence(call.stack())));
    blameNode(message);
    call.interrupt();
    shop.intents.ended();
    phase = Phase.RUNNING;
    kill.carryOn();
    kill.killNow();
  }

  private void blameNode(String message) {
    job.tell(new Notice.Hold(NodeHold.Cause.LAUNCH_FAILED, "launch", message, false));
    job.tell(new Notice.StepTrouble(launch.step(), Notice.Trouble.NODE_FAULT, message));
  }

  private long jobLimit() {
    return launch.jobTimeLeft() == 0 ? NO_LIMIT : launch.jobTimeLeft();
  }

  private long stepLimit() {
    return launch.spec().timeLimit().map(Duration::toNanos).orElse(NO_LIMIT);
  }

  /** The controller does this too, but it may be away. */
  private void enforceTimeLimit(long moment) {
    if (moment != NO_LIMIT) {
      timeLimit = Deadline.at(shop.machine.loop(), moment, this::timedOut);
    }
  }

  private void timedOut() {
    if (!kill.hasBegun()) {
      Notice.Trouble trouble =
          jobLimit() <= stepLimit() ? Notice.Trouble.JOB_TIMEOUT : Notice.Trouble.STEP_TIMEOUT;
      job.tell(new Notice.StepTrouble(launch.step(), trouble, "the time limit was reached"));
      // Or a later agent could find the tasks dead, and not know why.
      shop.notebook.whenStoredOrFailing(this::terminate);
    }
  }

  private void taskExited(int rank, ExitStatus status, Usage usage) {
    boolean killed = kill.hasBegun();
    if (!ledger.exited(rank, status, usage, killed)) {
      return;
    }
    changed();
    if (!status.succeeded() && !killed && launch.spec().killOnBadExit().orElse(false)) {

      fail(Notice.Trouble.STEP_FAILED, "task " + rank + " ended with " + status);
    }
    advance();
  }

  private void taskLost(int rank, String reason) {
    if (ledger.exited(rank, ExitStatus.exited(1), Usage.NONE, false)) {
      fail(Notice.Trouble.STEP_FAILED, "the status of task " + rank + " was lost: " + reason);
      advance();
    }
  }

  /** The step cannot go on. Only the first cause is told. */
  private void fail(Notice.Trouble trouble, String message) {
    if (!failureTold && !reported) {
      failureTold = true;
      job.tell(new Notice.StepTrouble(launch.step(), trouble, Text.line(message)));
      terminate();
    }
  }

  private void advance() {
    if (phase == Phase.RUNNING
        && !kill.hasBegun()
        && !context.ranks().isEmpty()
        && ledger.allExited()) {
      kill.killNow(); // Whatever the tasks have left behind.
    } else if (phase == Phase.EMPTIED && hasHeardAll()) {
      finish();
    }
  }

  private boolean hasHeardAll() {
    return ledger.allExited() && ledger.allOutputEnded();
  }

  private void finish() {
    phase = Phase.DESTROYING;
    report();
    pipes.close(); // If an earlier agent has reported, this one has only replayed the output.
    Container empty = container;
    if (empty == null) {
      gone();
    } else {
      // Until its result is stored, only the container can tell it to a later agent.
      shop.intents.afterStoring(wait, () -> destroyOnceRead(empty));
    }
  }

  /** The same holds for unread output, but that must not keep an ending job on the node. */
  private void destroyOnceRead(Container empty) {
    if (shop.notebook.hasStore() && job.ending == null) {
      wait.clear();
      pipes.whenDelivered(() -> destroy(empty));
    } else {
      destroy(empty);
    }
  }

  private void destroy(Container empty) {
    pipes.disconnect();
    Duration timeout = shop.config().pluginTimeout();
    wait.bounded(Wait.Kind.CLEANUP, timeout, "its container will be abandoned");
    shop.machine
        .plugins()
        .<@Nullable Void>callWithin(
            timeout,
            empty::destroy,
            outcome -> {
              if (outcome.failed()) {
                LOG.warn("The container of {} was not destroyed: {}", context, outcome.error());
              }
              gone();
            });
  }

  private void report() {
    if (!reported) {
      reported = true;
      changed();
      timeLimit.cancel();
      if (container != null) {
        ledger.writeOff(ExitStatus.signalled(Signal.KILL), true);
      }
      job.report(launch.step().key(), position, ledger.tally(pipes.close()), container != null);
    }
  }

  private void gone() {
    phase = Phase.GONE;
    changed();
    wait.clear();
    job.stepGone(this, stuck ? Optional.of(context.id()) : Optional.empty());
  }

  /** The tracker's side, on any thread. */
  private final class Listener implements TaskListener {
    @Override
    public void exited(int rank, ExitStatus status, Usage usage) {
      shop.machine.loop().post(() -> taskExited(rank, status, usage));
    }

    @Override
    public CompletionStage<Void> output(int rank, Channel channel, byte[] bytes) {
      return pipes.output(rank, channel, bytes);
    }

    @Override
    public void outputResumes(int rank, Channel channel, long offset) {
      pipes.outputResumes(rank, channel, offset);
    }

    @Override
    public void outputEnded(int rank, Channel channel) {
      shop.machine
          .loop()
          .post(
              () -> {
                ledger.outputEnded(rank, channel);
                advance();
              });
    }

    @Override
    public void lost(int rank, String reason) {
      shop.machine.loop().post(() -> taskLost(rank, reason));
    }

    @Override
    public void outOfMemory(String detail) {
      String message = "it ran out of memory" + (detail.isBlank() ? "" : ": " + detail);
      shop.machine.loop().post(() -> fail(Notice.Trouble.OUT_OF_MEMORY, message));
    }

    @Override
    public void failed(int rank, String reason) {
      String message = Text.line("task " + rank + " failed: " + reason);
      shop.machine
          .loop()
          .post(
              () -> {
                if (!remarked && !reported) {
                  remarked = true;
                  changed();
                  job.tell(new Notice.StepTrouble(launch.step(), Notice.Trouble.REMARK, message));
                }
              });
    }
  }
}
