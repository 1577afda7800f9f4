package dev.muster.core.agent.work;

import com.google.common.math.LongMath;
import dev.muster.api.ExitStatus;
import dev.muster.api.Program;
import dev.muster.api.Signal;
import dev.muster.api.Wait;
import dev.muster.api.spi.JobContext;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.api.spi.StepContext;
import dev.muster.core.agent.uplink.Waits;
import dev.muster.core.shared.journal.Durable;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.loop.Deadline;
import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.protocol.Announcement;
import dev.muster.core.shared.protocol.Contexts;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.tree.Position;
import dev.muster.spi.proctrack.Container;
import java.time.Duration;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One step on this node, from its launch order until its container is destroyed.
 *
 * <p>Its result is reported when the container is empty, every task has exited and all output has
 * ended, which are three events with a deadline each. {@link StepStart} gets it the container, and
 * {@link StepListener} hears of its tasks.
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

  private final AgentContext agent;
  final JobWork job;
  final Order.Launch launch;
  final Position position;
  final StepContext context;
  final TaskExits ledger;
  final Waits.Slot wait;
  final KillSequence kill;
  final StepPipes pipes;
  private final StepStart start;
  final TaskEpilogs epilogs;
  final BitSet signalsSeen = new BitSet(0);
  Phase phase = Phase.AWAITING_PROLOG;
  private @Nullable Container container;
  Ending onceStarted = Ending.NONE;
  Optional<String> handle = Optional.empty();
  long limitAt = NO_LIMIT;
  private Timer timeLimit = Timer.NONE;

  /** What its job's output was last told; empty if nothing. */
  String announced = "";

  boolean remarked;
  boolean failureTold;
  boolean reported;
  boolean stuck;

  StepRun(
      AgentContext agent,
      JobWork job,
      JobContext jobContext,
      Order.Launch launch,
      Position position) {
    this.agent = agent;
    this.job = job;
    this.launch = launch;
    this.position = position;
    this.context = Contexts.step(jobContext, launch, position.rank());
    this.ledger = new TaskExits(position.rank(), context.ranks());
    this.wait = agent.waits.slot(launch.attempt(), launch.step().number());
    this.kill = new KillSequence(agent.machine, wait, this);
    this.pipes = new StepPipes(agent, launch);
    this.start = new StepStart(agent, this);
    this.epilogs = new TaskEpilogs(agent, this);
  }

  /** The order is new. */
  void accept() {
    long limit = Math.min(jobLimit(), stepLimit());
    limitAt = limit == NO_LIMIT ? NO_LIMIT : LongMath.saturatedAdd(agent.machine.now(), limit);
    enforceTimeLimit(limitAt);
    RunFacts.saveOrder(this, agent.journal);
    changed();
  }

  /** It is an earlier agent's. */
  void carryOn() {
    if (stuck) {
      pipes.close();
    } else if (!reported) {
      // Tasks that ended in time while no agent was there get a moment to say so.
      enforceTimeLimit(
          Math.max(limitAt, agent.machine.now() + agent.config().retryInterval().toNanos()));
    }
    start.recover();
  }

  @Override
  public void save(Journal journal) {
    RunFacts.save(this, agent.machine, journal);
  }

  @Override
  public void changed() {
    agent.journal.touch(this);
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
    start.start();
  }

  void tell(Notice.Trouble trouble, String message) {
    job.tell(new Notice.StepTrouble(launch.step(), trouble, message));
  }

  /** Tells the job's own output why it is about to be stopped. A function's output is data. */
  void announce(String text) {
    if (!text.isEmpty()
        && !text.equals(announced)
        && !kill.hasBegun()
        && context.id().isBatch()
        && launch.spec().program().kind() != Program.Kind.FUNCTION) {
      announced = text;
      changed();
      kill.announce("muster: *** job " + context.id().job() + " " + text + " ***");
    }
  }

  void terminate() {
    end(Ending.WITH_GRACE);
  }

  void killNow() {
    end(Ending.AT_ONCE);
  }

  void signal(Order.SendSignal order) {
    Signal signal = order.signal();
    if (!signalsSeen.get(order.serial())) {
      signalsSeen.set(order.serial());
      announce(order.announcement());
      changed();
      if (signal.equals(Signal.KILL)) {
        if (phase == Phase.AWAITING_PROLOG || phase == Phase.INTENDED) {
          // No verdict is fixed, so without a status the other nodes' success would be the step's.
          ledger.writeOff(ExitStatus.signalled(signal), true);
        }
        killNow();
      } else {
        // Stored first, or the next agent would be given the order again and repeat the signal.
        agent.notebook.whenStoredOrFailing(kill.hold(signal, order.tasksOnly()));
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
    List<ProcessInfo> survivors = container == null ? start.stack() : found;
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

  /** Its container has been started or recovered, perhaps after the deadline. */
  void started(Container container) {
    this.container = container;
    if (!ledger.knowsChannels()) {
      ledger.expectChannels(0);
    }
    if (agent.notebook.hasStore()) {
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

  private long jobLimit() {
    return launch.jobTimeLeft() == 0 ? NO_LIMIT : launch.jobTimeLeft();
  }

  private long stepLimit() {
    return launch.spec().timeLimit().map(Duration::toNanos).orElse(NO_LIMIT);
  }

  /** The controller does this too, but it may be away. */
  private void enforceTimeLimit(long moment) {
    if (moment != NO_LIMIT) {
      timeLimit = Deadline.at(agent.machine.loop(), moment, this::timedOut);
    }
  }

  private void timedOut() {
    if (!kill.hasBegun()) {
      Notice.Trouble trouble =
          jobLimit() <= stepLimit() ? Notice.Trouble.JOB_TIMEOUT : Notice.Trouble.STEP_TIMEOUT;
      tell(trouble, "the time limit was reached");
      if (announced.isEmpty()) {
        announce(Announcement.ofTimeLimit(launch.job().spec()));
      }
      // Or a later agent could find the tasks dead, and not know why.
      agent.notebook.whenStoredOrFailing(this::terminate);
    }
  }

  void advance() {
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
    if (container == null) {
      conclude();
    } else {
      epilogs.runAll(this::conclude);
    }
  }

  private void conclude() {
    report();
    pipes.close(); // If an earlier agent has reported, this one has only replayed the output.
    Container empty = container;
    if (empty == null) {
      gone();
    } else {
      // Until its result is stored, only the container can tell it to a later agent.
      agent.intents.afterStoring(wait, () -> destroyOnceRead(empty));
    }
  }

  /** The same holds for unread output, but that must not keep an ending job on the node. */
  private void destroyOnceRead(Container empty) {
    if (agent.notebook.hasStore() && job.ending == null) {
      wait.clear();
      pipes.whenDelivered(() -> destroy(empty));
    } else {
      destroy(empty);
    }
  }

  private void destroy(Container empty) {
    pipes.disconnect();
    Duration timeout = agent.config().pluginTimeout();
    wait.bounded(Wait.Kind.CLEANUP, timeout, "its container will be abandoned");
    agent
        .machine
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
    job.stepGone(this);
  }
}
