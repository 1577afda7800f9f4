package dev.muster.core.agent.work;

import static com.google.common.base.Preconditions.checkState;

import dev.muster.api.Channel;
import dev.muster.api.ExitStatus;
import dev.muster.api.Program;
import dev.muster.api.Usage;
import dev.muster.api.Wait;
import dev.muster.api.spi.HookActivity;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.api.spi.Supervised;
import dev.muster.api.spi.TaskSetup;
import dev.muster.core.agent.uplink.Waits;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.TaskListener;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** Runs what the task setups want run after a step's tasks, one epilog at a time. */
final class TaskEpilogs {
  private record Due(TaskSetup setup, Program program) {}

  private final AgentContext agent;
  private final StepRun run;

  /** It is written on the plugin thread, before the step has a container. */
  private volatile List<Due> due = List.of();

  TaskEpilogs(AgentContext agent, StepRun run) {
    this.agent = agent;
    this.run = run;
  }

  /** Runs on the plugin thread. */
  void askSetups() {
    List<TaskSetup> setups = run.job.plugins.setups();
    if (!setups.isEmpty() && !run.context.ranks().isEmpty()) {
      List<Due> found = new ArrayList<>();
      for (TaskSetup setup : setups) {
        setup.epilog(run.context).ifPresent(program -> found.add(new Due(setup, program)));
      }
      due = found;
    }
  }

  boolean areDue() {
    return !due.isEmpty();
  }

  /** Goes straight on if there is none, or if an earlier agent may have begun them. */
  void runAll(Waits.Slot wait, Runnable then) {
    if (due.isEmpty() || !run.record.first(RunRecord.Once.TASK_EPILOGS)) {
      then.run();
      return;
    }
    agent.intents.afterStoring(
        wait,
        () -> {
          wait.clear();
          runFrom(0, then);
        });
  }

  private void runFrom(int index, Runnable then) {
    if (index == due.size()) {
      then.run();
      return;
    }
    String title = "task epilog of step " + run.context.id();
    Duration timeout = agent.config().epilogTimeout();
    long attempt = run.job.attempt;
    new NodeCall(
            title, "task epilog", null, Wait.Kind.CLEANUP, timeout, null, attempt, run.number())
        .run(
            agent,
            supervision -> start(due.get(index), supervision),
            failure -> runFrom(index + 1, then));
  }

  private CompletionStage<Void> start(Due epilog, Supervised supervision) throws IOException {
    EpilogTasks tasks = new EpilogTasks(epilog.program.name(), run.context.ranks().size());
    supervision.report(tasks);
    return run.tracker()
        .plugin()
        .start(PreparedTask.epilog(run.context, epilog.setup, epilog.program, tasks))
        .thenCompose(container -> tasks.awaitEnd(container, agent.machine.plugins()::run));
  }

  /**
   * The processes of one task epilog, from their start until their container is gone, on any
   * thread.
   */
  private static final class EpilogTasks implements TaskListener, HookActivity {
    private final String name;
    private final AtomicInteger running;

    /** Completes when all have exited, or when they are to be killed. */
    private final CompletableFuture<Void> over = new CompletableFuture<>();

    private volatile @Nullable Container container;
    private volatile String failure = "";

    EpilogTasks(String name, int count) {
      this.name = name;
      this.running = new AtomicInteger(count);
    }

    /** Whatever they leave running is killed. The stage fails if one of them has. */
    CompletionStage<Void> awaitEnd(Container started, Executor pluginThreads) {
      container = started;
      return over.thenCompose(unused -> Containers.kill(started, pluginThreads))
          .thenRun(() -> checkState(failure.isEmpty(), failure));
    }

    @Override
    public void exited(int rank, ExitStatus status, Usage usage) {
      if (!status.succeeded() && failure.isEmpty()) {
        failed(rank, "it ended with " + status);
      }
      if (running.decrementAndGet() == 0) {
        over.complete(null);
      }
    }

    @Override
    public void failed(int rank, String reason) {
      failure = name + " for task " + rank + ": " + reason;
    }

    @Override
    public CompletionStage<Void> output(int rank, Channel channel, byte[] bytes) {
      return CompletableFuture.completedStage(null);
    }

    @Override
    public void outputEnded(int rank, Channel channel) {}

    @Override
    public String name() {
      return name;
    }

    @Override
    public List<ProcessInfo> inspect() {
      Container started = container;
      return started == null ? List.of() : started.inspect().toCompletableFuture().join();
    }

    @Override
    public void kill() {
      over.complete(null);
    }
  }
}
