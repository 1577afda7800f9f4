package dev.muster.core.work;

import static java.util.Objects.requireNonNull;

import dev.muster.api.Channel;
import dev.muster.api.ExitStatus;
import dev.muster.api.NodeHold;
import dev.muster.api.Signal;
import dev.muster.api.Usage;
import dev.muster.api.Wait;
import dev.muster.api.spi.JobContext;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.api.spi.StepContext;
import dev.muster.core.loop.Outcome;
import dev.muster.core.loop.PluginCall;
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
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One step on this node, from its launch order until its container is destroyed.
 *
 * <p>Its result is reported when the container is empty, every task has exited and all output has
 * ended, which are three events with a deadline each.
 */
final class StepRun implements KillSequence.Owner {
  private static final Logger LOG = LoggerFactory.getLogger(StepRun.class);

  /** Only a process that has escaped its container keeps a stream open for this long. */
  private static final Duration LAST_WORDS = Duration.ofSeconds(10);

  /** What the two pipes of a task that is gone can still hold, at the most. */
  private static final long PIPE_BYTES_PER_TASK = 2 << 20;

  private enum Phase {
    AWAITING_PROLOG,
    STARTING,
    /** The container exists, or its start is overdue. */
    RUNNING,
    /** The container is empty; exits and output may still be on their way. */
    EMPTIED,
    DESTROYING,
    GONE
  }

  private enum Ending {
    NONE,
    WITH_GRACE,
    AT_ONCE
  }

  private final Workshop shop;
  private final JobWork job;
  private final Order.Launch launch;
  private final Position position;
  private final StepContext context;
  private final TaskLedger ledger;
  private final Waits.Slot wait;
  private final KillSequence kill;
  private final StepPipes pipes;
  private final BitSet signalsSeen = new BitSet(0);
  private Phase phase = Phase.AWAITING_PROLOG;
  private @Nullable PluginCall starting;
  private @Nullable Container container;
  private Ending onceStarted = Ending.NONE;
  private Timer timeLimit = Timer.NONE;
  private boolean remarked;
  private boolean failureTold;
  private boolean reported;
  private boolean stuck;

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
    enforceTimeLimit();
  }

  int number() {
    return launch.step().number();
  }

  /** Whether it was declared unkillable, and is not gone yet. */
  boolean isStuck() {
    return stuck && phase == Phase.RUNNING;
  }

  /** The prolog is done. */
  void start() {
    if (phase != Phase.AWAITING_PROLOG) {
      return;
    }
    phase = Phase.STARTING;
    ProcessTracker tracker = shop.site.trackerFor(launch.spec()).orElse(null);
    if (tracker == null) {
      // With no tracker to hold it, the extern step is only accounted.
      if (context.id().isExtern()) {
        phase = Phase.AWAITING_PROLOG;
      } else {
        started(
            new Outcome<>(null, StartException.jobFault(shop.site.whyNoTracker(launch.spec()))));
      }
      return;
    }
    Duration timeout = tracker.startTimeout();
    wait.until(
        Wait.Kind.LAUNCH,
        timeout,
        shop.node().name() + " will be drained",
        () -> startOverdue(tracker.name(), timeout));
    starting =
        shop.machine
            .plugins()
            .<Container>call(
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

  void terminate() {
    end(Ending.WITH_GRACE);
  }

  void killNow() {
    end(Ending.AT_ONCE);
  }

  void signal(int serial, Signal signal) {
    if (!signalsSeen.get(serial)) {
      signalsSeen.set(serial);
      if (signal.equals(Signal.KILL)) {
        if (phase == Phase.AWAITING_PROLOG) {
          // No verdict is fixed, so without a status the other nodes' success would be the step's.
          ledger.writeOff(ExitStatus.signalled(signal), true);
        }
        killNow();
      } else {
        kill.pass(signal);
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
    stuck = true;
    List<ProcessInfo> survivors = container == null ? requireNonNull(starting).stack() : found;
    job.unkillable(context, survivors);
    report();
  }

  private void end(Ending how) {
    switch (phase) {
      case AWAITING_PROLOG -> kill.emptied();
      case STARTING -> onceStarted = onceStarted.compareTo(how) < 0 ? how : onceStarted;
      case RUNNING -> {
        if (how == Ending.WITH_GRACE) {
          kill.terminate();
        } else if (how == Ending.AT_ONCE) {
          kill.killNow();
        }
      }
      case EMPTIED, DESTROYING, GONE -> {}
    }
  }

  private void started(Outcome<Container> outcome) {
    container = outcome.value();
    if (container == null) {
      startFailed(outcome);
      kill.emptied();
      return;
    }
    kill.connect(container);
    pipes.connect(container);
    if (phase == Phase.STARTING) {
      phase = Phase.RUNNING;
      wait.clear();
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
            + " did not start step "
            + context.id()
            + " within "
            + Text.duration(timeout);
    PluginCall call = requireNonNull(starting);
    job.tell(new Notice.Captured(launch.attempt(), message, Inspection.evidence(call.stack())));
    blameNode(message);
    call.interrupt();
    phase = Phase.RUNNING;
    kill.killNow();
  }

  private void blameNode(String message) {
    job.tell(new Notice.Hold(NodeHold.Cause.LAUNCH_FAILED, "launch", message, false));
    job.tell(new Notice.StepTrouble(launch.step(), Notice.Trouble.NODE_FAULT, message));
  }

  /** The controller does this too, but it may be away. */
  private void enforceTimeLimit() {
    long ofJob = launch.jobTimeLeft() == 0 ? Long.MAX_VALUE : launch.jobTimeLeft();
    long ofStep = launch.spec().timeLimit().map(Duration::toNanos).orElse(Long.MAX_VALUE);
    if (Math.min(ofJob, ofStep) < Long.MAX_VALUE) {
      Notice.Trouble trouble =
          ofJob <= ofStep ? Notice.Trouble.JOB_TIMEOUT : Notice.Trouble.STEP_TIMEOUT;
      timeLimit =
          shop.machine
              .loop()
              .after(
                  Math.min(ofJob, ofStep),
                  () -> {
                    if (!kill.hasBegun()) {
                      job.tell(
                          new Notice.StepTrouble(
                              launch.step(), trouble, "the time limit was reached"));
                      terminate();
                    }
                  });
    }
  }

  private void taskExited(int rank, ExitStatus status, Usage usage) {
    boolean killed = kill.hasBegun();
    if (!ledger.exited(rank, status, usage, killed)) {
      return;
    }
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
    pipes.disconnect();
    Container empty = container;
    if (empty == null) {
      gone();
      return;
    }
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
      timeLimit.cancel();
      if (container != null) {
        ledger.writeOff(ExitStatus.signalled(Signal.KILL), true);
      }
      job.report(launch.step().key(), position, ledger.tally(pipes.close()));
    }
  }

  private void gone() {
    phase = Phase.GONE;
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
                  job.tell(new Notice.StepTrouble(launch.step(), Notice.Trouble.REMARK, message));
                }
              });
    }
  }
}
