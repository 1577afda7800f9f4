package dev.muster.core.agent.work;

import dev.muster.api.Program;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.protocol.Notice;
import java.time.Duration;
import java.util.List;

/**
 * Gives a node's functions time to end before their JVM does, since no later agent can adopt them.
 * It looks at intervals, so that running jobs pay nothing for it.
 */
public final class WindDown {
  private static final Duration INTERVAL = Duration.ofMillis(10);

  /** The time for interrupted functions to return, and for the controller to confirm results. */
  private static final Duration SETTLING = Duration.ofSeconds(5);

  /** The time for the controller to hear that a node with nothing to report is leaving. */
  private static final Duration GOODBYE = Duration.ofMillis(500);

  private final AgentContext agent;
  private final Attempts attempts;
  private final Duration grace;
  private final long graceEnd;
  private final Runnable done;
  private long giveUpAt;

  public WindDown(AgentContext agent, Attempts attempts, Duration grace, Runnable done) {
    this.agent = agent;
    this.attempts = attempts;
    this.grace = grace;
    this.done = done;
    graceEnd = agent.machine.now() + grace.toNanos();
    boolean idle = attempts.all().isEmpty() && agent.notices.last() == null;
    giveUpAt = agent.machine.now() + (idle ? GOODBYE : SETTLING).toNanos();
  }

  /** Goes on until no function is left and the controller knows how each has ended. */
  public void proceed() {
    long now = agent.machine.now();
    List<StepRun> functions =
        attempts.all().stream()
            .flatMap(work -> work.steps.values().stream())
            .filter(step -> step.launch.spec().program().kind() == Program.Kind.FUNCTION)
            .toList();
    for (StepRun step : functions) {
      boolean running = !step.exits.progress().exited();
      if (running && now < graceEnd) {
        giveUpAt = now + SETTLING.toNanos();
      } else if (running) {
        interrupt(step);
      }
    }
    boolean settled =
        functions.isEmpty()
            && agent.notices.last() == null
            && attempts.all().stream().allMatch(work -> work.reports.areConfirmed());
    if (settled || now >= giveUpAt) {
      done.run();
    } else {
      agent.notices.afterAll(() -> {}); // This asks for an acknowledgement that would come late.
      agent.machine.loop().after(INTERVAL, this::proceed);
    }
  }

  /** The node takes the blame, unless the step is being ended for another cause already. */
  private void interrupt(StepRun step) {
    if (!step.state().isEnding() && step.record.first(RunRecord.Once.FAILURE)) {
      step.tell(
          Notice.Trouble.HOST_CLOSED,
          "its host was closed, and the function did not end within " + Text.duration(grace));
      // The cause is stored first, or the next agent could find the function killed and blame it.
      // If the store fails, the function is left to end with its host.
      agent.committer.urge();
      agent.committer.whenStored(() -> step.end(RunStatus.Ending.AT_ONCE));
    }
  }
}
