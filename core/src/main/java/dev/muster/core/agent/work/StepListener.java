package dev.muster.core.agent.work;

import static java.util.Objects.requireNonNull;

import dev.muster.api.Channel;
import dev.muster.api.ExitStatus;
import dev.muster.api.TaskException;
import dev.muster.api.Usage;
import dev.muster.core.agent.work.RunRecord.Once;
import dev.muster.core.shared.barrier.Barriers;
import dev.muster.core.shared.loop.Loop;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.protocol.JobResult;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.spi.proctrack.Measurement;
import dev.muster.spi.proctrack.TaskListener;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/** Takes what the tracker says of a step's tasks, on any thread, and raises events on the loop. */
record StepListener(Loop loop, StepRun run) implements TaskListener {
  @Override
  public void exited(int rank, ExitStatus status, Usage usage) {
    requireAll(status, usage);
    loop.post(() -> taskExited(rank, status, usage));
  }

  @Override
  public void exitedAndEmpty(int rank, ExitStatus status, Usage usage) {
    requireAll(status, usage);
    loop.post(
        () -> {
          run.exits.emptied();
          taskExited(rank, status, usage);
        });
  }

  @Override
  public void measured(Measurement container) {
    requireNonNull(container);
    loop.post(() -> run.exits.measured(container));
  }

  @Override
  public CompletionStage<Void> output(int rank, Channel channel, byte[] bytes) {
    requireAll(channel, bytes);
    if (channel == Channel.STDOUT && run.function != null && run.function.keepsOutput) {
      run.function.add(bytes);
      return CompletableFuture.completedStage(null);
    }
    return run.pipes.output(rank, channel, bytes);
  }

  @Override
  public void outputResumes(int rank, Channel channel, long offset) {
    run.pipes.outputResumes(rank, requireNonNull(channel), offset);
  }

  @Override
  public void outputEnded(int rank, Channel channel) {
    if (channel == Channel.STDOUT && run.function != null) {
      run.function.outputEnded();
    }
    loop.post(
        () -> {
          run.exits.outputEnded(rank, channel);
          run.progressed();
        });
  }

  @Override
  public void lost(int rank, String reason) {
    loop.post(
        () -> {
          if (run.exits.exited(rank, ExitStatus.exited(1), Usage.NONE, false)) {
            fail(
                Notice.Trouble.STEP_FAILED,
                "the status of task " + rank + " was lost: " + reason + afterThrow());
            run.progressed();
          }
        });
  }

  @Override
  public void outOfMemory(String detail) {
    String message = "it ran out of memory" + (detail.isBlank() ? "" : ": " + detail);
    loop.post(() -> fail(Notice.Trouble.OUT_OF_MEMORY, message));
  }

  @Override
  public void failed(int rank, String reason) {
    remark(Text.line("task " + rank + " failed: " + reason));
  }

  @Override
  public void threw(int rank, Throwable thrown) {
    if (run.function != null) {
      run.function.threw(JobResult.ofThrown(thrown));
    }
    ExceptionText text = ExceptionText.of(TaskException.of(thrown));
    remark(Text.line("task " + rank + " failed: " + text.summary()) + "\n" + text.stacks());
  }

  @Override
  public void log(long offset, byte[] bytes) {
    StepLog log = run.pipes.log(run);
    if (log != null) {
      log.append(offset, bytes);
    }
  }

  @Override
  public void progress(long done, long total, String message) {
    StepLog log = run.pipes.log(run);
    if (log != null) {
      log.progress(done, total, requireNonNull(message));
    }
  }

  @Override
  public boolean offersBarriers() {
    return run.offersBarriers();
  }

  @Override
  public void arrived(int rank, int barrier, byte[] data) {
    requireNonNull(data);
    loop.post(() -> run.barriers().arrived(rank, barrier, data));
  }

  @Override
  public void passed(int barrier, byte[] data) {
    requireNonNull(data);
    if (data.length <= Barriers.MAX_BYTES && barrier < Integer.MAX_VALUE - 1) {
      loop.post(() -> run.barriers().passed(barrier, data));
    }
  }

  @Override
  public void aborted(int rank, ExitStatus status, String reason) {
    requireAll(status, reason);
    var failure = Optional.of(status.succeeded() ? ExitStatus.exited(1) : status);
    loop.post(
        () -> {
          if (!run.state().isEnding()) {
            run.fail(Notice.Trouble.STEP_FAILED, "task " + rank + " " + reason, failure);
          }
        });
  }

  /** A tracker's null is thrown back at it, since on the loop it would break the agent. */
  private static void requireAll(Object first, Object second) {
    requireNonNull(first);
    requireNonNull(second);
  }

  /** A job's rule for retries goes by what its function threw, so a reason must not hide that. */
  private String afterThrow() {
    return Optional.ofNullable(run.function)
        .flatMap(FunctionResult::thrown)
        .map(thrown -> ", after the task threw " + ExceptionText.of(thrown).summary())
        .orElse("");
  }

  private void remark(String message) {
    loop.post(
        () -> {
          if (!run.record.has(Once.RESULT) && run.record.first(Once.REMARK)) {
            run.tell(Notice.Trouble.REMARK, message);
          }
        });
  }

  private void taskExited(int rank, ExitStatus status, Usage usage) {
    boolean killed = run.state().isEnding();
    boolean news = run.exits.exited(rank, status, usage, killed);
    if (news && !status.succeeded() && !killed && run.launch.spec().killOnBadExit().orElse(false)) {
      fail(Notice.Trouble.STEP_FAILED, "task " + rank + " ended with " + status);
    }
    run.taskEnded();
  }

  private void fail(Notice.Trouble trouble, String message) {
    run.fail(trouble, message, Optional.empty());
  }
}
