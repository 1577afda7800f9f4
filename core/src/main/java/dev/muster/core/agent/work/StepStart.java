package dev.muster.core.agent.work;

import static java.util.Objects.requireNonNull;

import dev.muster.api.ExitStatus;
import dev.muster.api.NodeHold;
import dev.muster.api.Signal;
import dev.muster.api.Wait;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.core.agent.work.StepRun.Ending;
import dev.muster.core.agent.work.StepRun.Phase;
import dev.muster.core.shared.loop.Outcome;
import dev.muster.core.shared.loop.PluginCall;
import dev.muster.core.shared.loop.Plugins;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.Suspect;
import dev.muster.core.shared.supervise.Inspection;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.ProcessTracker;
import dev.muster.spi.proctrack.StartException;
import dev.muster.spi.proctrack.StartRequest;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Gets a step its container within a deadline: starts one, or recovers an earlier agent's. */
final class StepStart {
  /** The author of a hold for a step that could not be recovered, which is no job's doing. */
  private static final String RECOVERY = "launch";

  private final AgentContext agent;
  private final StepRun run;
  private @Nullable PluginCall starting;
  private boolean inherited;
  private boolean adopted;

  StepStart(AgentContext agent, StepRun run) {
    this.agent = agent;
    this.run = run;
  }

  /** The prolog is done. */
  void start() {
    if (run.phase != Phase.AWAITING_PROLOG || agent.intents.isDetaching()) {
      return;
    }
    if (inherited && !run.job.isConfirmed()) {
      return; // While no agent was here, the job may have been cancelled, or have run elsewhere.
    }
    ProcessTracker tracker = tracker();
    if (tracker != null) {
      run.phase = Phase.INTENDED;
      run.changed();
      agent.intents.afterStoring(run.wait, () -> startWith(tracker));
    } else if (!run.context.id().isExtern()) {
      // With no tracker to hold it, the extern step is only accounted.
      run.phase = Phase.STARTING;
      started(new Outcome<>(null, StartException.jobFault(whyNoTracker())));
    }
  }

  /**
   * Finds the container of an earlier agent's step. A start that may have happened is never
   * repeated.
   */
  void recover() {
    inherited = true;
    if (run.phase == Phase.AWAITING_PROLOG) {
      return;
    }
    adopted = true;
    if (!run.ledger.knowsChannels()) {
      run.ledger.expectChannels(
          TaskExits.streamedChannels(
              PreparedTask.request(run.context, List.of(), new StepListener(agent, run))));
    }
    ProcessTracker tracker = tracker();
    if (tracker == null) {
      recovered(new Outcome<>(null, new IllegalStateException(whyNoTracker())));
      return;
    }
    Recovery adoption = new Recovery(run.context, run.handle, new StepListener(agent, run));
    awaitContainer(
        tracker,
        () -> {
          run.epilogs.askSetups(tracker);
          return adoption.carryOut(run.job.plugins.setups(), tracker);
        },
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

  /** What the tracker's call is doing, for as long as it has given no container. */
  List<ProcessInfo> stack() {
    return requireNonNull(starting).stack();
  }

  private @Nullable ProcessTracker tracker() {
    return run.job.plugins.trackerFor(run.launch.spec(), run.context.job().spec()).orElse(null);
  }

  private String whyNoTracker() {
    return run.job.plugins.whyNoTracker(run.launch.spec(), run.context.job().spec());
  }

  private void startWith(ProcessTracker tracker) {
    if (run.phase != Phase.INTENDED) {
      return;
    }
    run.phase = Phase.STARTING;
    this.<Container>awaitContainer(
        tracker,
        () -> {
          StartRequest request =
              PreparedTask.request(
                  run.context, run.job.plugins.setups(), new StepListener(agent, run));
          run.epilogs.askSetups(tracker);
          int channels = TaskExits.streamedChannels(request);
          if (channels > 0) {
            agent.machine.loop().post(() -> run.ledger.expectChannels(channels));
          }
          return tracker.start(request);
        },
        this::started);
  }

  private <T> void awaitContainer(
      ProcessTracker tracker, Plugins.Work<T> work, Consumer<Outcome<T>> then) {
    Duration timeout = tracker.startTimeout();
    run.wait.until(
        Wait.Kind.LAUNCH,
        timeout,
        agent.node().name() + " will be drained",
        () -> startOverdue(tracker.name(), timeout));
    agent.intents.began();
    starting =
        agent
            .machine
            .plugins()
            .call(
                work,
                outcome -> {
                  if (run.phase == Phase.STARTING) {
                    agent.intents.ended();
                  }
                  then.accept(outcome);
                });
  }

  /** Whether no agent has seen any sign of its tasks. */
  private boolean isUntouched() {
    return run.phase == Phase.STARTING
        && run.handle.isEmpty()
        && !run.reported
        && !run.failureTold
        && !run.kill.hasBegun()
        && !run.ledger.anyExited();
  }

  /** The last agent died between its intent and the launch. */
  private void startAfterAll() {
    run.phase = Phase.AWAITING_PROLOG;
    adopted = false;
    run.wait.clear();
    run.changed();
    if (run.onceStarted == Ending.NONE) {
      start();
    } else {
      if (run.onceStarted == Ending.AT_ONCE) {
        run.ledger.writeOff(ExitStatus.signalled(Signal.KILL), true);
      }
      run.kill.emptied();
    }
  }

  private void recovered(Outcome<Optional<Container>> outcome) {
    Optional<Container> found = outcome.value();
    if (found != null && found.isPresent()) {
      run.started(found.get());
      return;
    }
    if (run.phase == Phase.STARTING && found == null) {
      blameNode(
          RECOVERY, "step " + run.context.id() + " could not be recovered: " + outcome.error());
    } else if (run.phase == Phase.STARTING
        && !run.kill.hasBegun()
        && (run.context.ranks().isEmpty() || !run.ledger.allExited())) {
      run.tell(
          Notice.Trouble.NODE_FAULT,
          "step " + run.context.id() + " was lost when the agent restarted");
    }
    run.kill.emptied();
  }

  private void started(Outcome<Container> outcome) {
    Container container = outcome.value();
    if (container == null) {
      startFailed(outcome);
      run.kill.emptied();
    } else {
      run.started(container);
    }
  }

  private void startFailed(Outcome<Container> outcome) {
    if (run.phase != Phase.STARTING) {
      return; // It was overdue, and that has been reported.
    }
    StartException refusal = outcome.failure() instanceof StartException known ? known : null;
    String what =
        refusal == null || refusal.isPartway()
            ? " failed while it was starting, and some of it may have run: "
            : " could not start: ";
    String message = "step " + run.context.id() + what + outcome.error();
    if (refusal == null || refusal.drainsNode()) {
      blameNodeForStart(message);
    } else if (refusal.isNodeFault()) {
      run.tell(Notice.Trouble.NODE_FAULT, message);
    } else {
      run.ledger.writeOff(refusal.exitStatus(), false);
      run.tell(Notice.Trouble.STEP_FAILED, message);
    }
  }

  private void startOverdue(String tracker, Duration timeout) {
    String message =
        "tracker "
            + tracker
            + (adopted ? " did not recover step " : " did not finish starting step ")
            + run.context.id()
            + " within "
            + Text.duration(timeout);
    PluginCall call = requireNonNull(starting);
    run.job.tell(
        new Notice.Captured(run.launch.attempt(), message, Inspection.evidence(call.stack())));
    blameNode(adopted ? RECOVERY : suspect().author(), message);
    call.interrupt();
    agent.intents.ended();
    run.phase = Phase.RUNNING;
    run.kill.carryOn();
    run.kill.killNow();
  }

  /**
   * A shortage passes, so it only pauses the node. If a job meets one in a step of its own, its
   * tasks have most likely caused it, and would do so again on any other node.
   */
  private void blameNodeForStart(String message) {
    boolean shortage = Shortage.isCauseOf(message);
    if (shortage && run.context.id().number().isPresent()) {
      run.ledger.writeOff(StartException.jobFault(message).exitStatus(), false);
      run.tell(Notice.Trouble.STEP_FAILED, message);
    } else {
      blameNode(suspect().pausing(shortage).author(), message);
    }
  }

  private Suspect suspect() {
    return Suspect.of(run.context.job().id());
  }

  private void blameNode(String author, String message) {
    run.job.tell(new Notice.Hold(NodeHold.Cause.LAUNCH_FAILED, author, message, false));
    run.tell(Notice.Trouble.NODE_FAULT, message);
  }
}
