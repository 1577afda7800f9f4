package dev.muster.core.agent.work;

import dev.muster.api.Channel;
import dev.muster.api.ExitStatus;
import dev.muster.api.JobState;
import dev.muster.api.Usage;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.protocol.Announcement;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.spi.proctrack.TaskListener;
import java.util.concurrent.CompletionStage;

/** What the tracker says of a step's tasks. It is called on any thread, and acts on the loop. */
final class StepListener implements TaskListener {
  private final AgentContext agent;
  private final StepRun run;

  StepListener(AgentContext agent, StepRun run) {
    this.agent = agent;
    this.run = run;
  }

  @Override
  public void exited(int rank, ExitStatus status, Usage usage) {
    agent.machine.loop().post(() -> taskExited(rank, status, usage));
  }

  @Override
  public CompletionStage<Void> output(int rank, Channel channel, byte[] bytes) {
    return run.pipes.output(rank, channel, bytes);
  }

  @Override
  public void outputResumes(int rank, Channel channel, long offset) {
    run.pipes.outputResumes(rank, channel, offset);
  }

  @Override
  public void outputEnded(int rank, Channel channel) {
    agent
        .machine
        .loop()
        .post(
            () -> {
              run.ledger.outputEnded(rank, channel);
              run.advance();
            });
  }

  @Override
  public void lost(int rank, String reason) {
    agent.machine.loop().post(() -> taskLost(rank, reason));
  }

  @Override
  public void outOfMemory(String detail) {
    String message = "it ran out of memory" + (detail.isBlank() ? "" : ": " + detail);
    agent.machine.loop().post(() -> fail(Notice.Trouble.OUT_OF_MEMORY, message));
  }

  @Override
  public void failed(int rank, String reason) {
    remark(Text.line("task " + rank + " failed: " + reason));
  }

  @Override
  public void threw(int rank, Throwable thrown) {
    ExceptionText text = ExceptionText.of(thrown);
    remark(Text.line("task " + rank + " failed: " + text.summary()) + "\n" + text.stacks());
  }

  private void remark(String message) {
    agent
        .machine
        .loop()
        .post(
            () -> {
              if (!run.remarked && !run.reported) {
                run.remarked = true;
                run.changed();
                run.tell(Notice.Trouble.REMARK, message);
              }
            });
  }

  private void taskExited(int rank, ExitStatus status, Usage usage) {
    boolean killed = run.kill.hasBegun();
    if (!run.ledger.exited(rank, status, usage, killed)) {
      return;
    }
    run.changed();
    if (!status.succeeded() && !killed && run.launch.spec().killOnBadExit().orElse(false)) {
      fail(Notice.Trouble.STEP_FAILED, "task " + rank + " ended with " + status);
    }
    run.advance();
  }

  private void taskLost(int rank, String reason) {
    if (run.ledger.exited(rank, ExitStatus.exited(1), Usage.NONE, false)) {
      fail(Notice.Trouble.STEP_FAILED, "the status of task " + rank + " was lost: " + reason);
      run.advance();
    }
  }

  /** The step cannot go on. Only the first cause is told. */
  private void fail(Notice.Trouble trouble, String message) {
    if (!run.failureTold && !run.reported) {
      run.failureTold = true;
      run.tell(trouble, Text.line(message));
      if (trouble == Notice.Trouble.OUT_OF_MEMORY && run.announced.isEmpty()) {
        run.announce(Announcement.of(JobState.OUT_OF_MEMORY, Text.line(message)));
      }
      run.terminate();
    }
  }
}
