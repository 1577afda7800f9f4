package dev.muster.core.agent.work;

import com.google.common.primitives.Bytes;
import dev.muster.api.ExitStatus;
import dev.muster.api.Program;
import dev.muster.api.Redirect;
import dev.muster.api.SchedulerException;
import dev.muster.api.SchedulerException.Code;
import dev.muster.api.TaskException;
import dev.muster.core.shared.protocol.JobResult;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.protocol.Severity;
import dev.muster.core.shared.tree.StepResult;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Collects what a job's function returns or throws, on the tracker's threads. The container is
 * never told that these bytes were delivered, so one that outlives this agent gives them again.
 */
final class FunctionResult {
  /** Whether its standard output comes here, and not to a stream. */
  final boolean keepsOutput;

  private final List<byte[]> chunks = new ArrayList<>(0);
  private long size;
  private boolean outputEnded;
  private @Nullable JobResult thrown;

  private FunctionResult(boolean keepsOutput) {
    this.keepsOutput = keepsOutput;
  }

  /** Null unless the step is the batch step of a function. */
  static @Nullable FunctionResult of(Order.Launch launch, boolean isBatch) {
    return isBatch && launch.spec().program().kind() == Program.Kind.FUNCTION
        ? new FunctionResult(launch.job().spec().output().isResult())
        : null;
  }

  synchronized void add(byte[] bytes) {
    size += bytes.length;
    if (size <= Redirect.MAX_RESULT_BYTES) {
      chunks.add(bytes);
    }
  }

  synchronized void outputEnded() {
    outputEnded = true;
  }

  synchronized void threw(JobResult exception) {
    thrown = exception;
  }

  synchronized Optional<TaskException> thrown() {
    return thrown == null ? Optional.empty() : thrown.thrown();
  }

  /**
   * Gives what goes to the controller with the step's result. If the function has succeeded but its
   * result cannot go, the controller is told, so that the job does not complete without it.
   *
   * @param allHeard whether this agent has heard the end of all its streams
   */
  synchronized Optional<JobResult> take(StepRun run, StepResult exits, boolean allHeard) {
    // What it has left behind holds its streams open, but the function has had time to be heard.
    boolean whole = allHeard || run.isUnkillable();
    if (Severity.status(exits.status()).filter(ExitStatus::succeeded).isEmpty()) {
      return Optional.ofNullable(thrown);
    } else if (keepsOutput && !whole) {
      run.tell(Notice.Trouble.NODE_FAULT, "its function has ended, but its result was lost");
    } else if (keepsOutput && allHeard && !outputEnded) { // It had no such stream.
      String why = "a task setup has sent its output elsewhere";
      return Optional.of(JobResult.ofThrown(new SchedulerException(Code.NO_RESULT, why)));
    } else if (size > Redirect.MAX_RESULT_BYTES) {
      run.tell(
          Notice.Trouble.STEP_FAILED,
          "its result of "
              + size
              + " bytes is over the limit of "
              + Redirect.MAX_RESULT_BYTES
              + ": store it elsewhere, and return its name");
    } else if (size > 0) {
      byte[] all = chunks.size() == 1 ? chunks.get(0) : Bytes.concat(chunks.toArray(byte[][]::new));
      chunks.clear();
      return Optional.of(new JobResult(false, all));
    }
    return Optional.empty();
  }
}
