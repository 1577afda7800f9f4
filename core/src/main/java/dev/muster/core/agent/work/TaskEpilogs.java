package dev.muster.core.agent.work;

import dev.muster.api.Program;
import dev.muster.api.Wait;
import dev.muster.api.spi.TaskSetup;
import dev.muster.core.agent.uplink.Waits;
import dev.muster.spi.proctrack.ProcessTracker;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Runs what the task setups want run after a step's tasks, one epilog at a time. */
final class TaskEpilogs {
  private record Due(ProcessTracker tracker, TaskSetup setup, Program program) {}

  private final AgentContext agent;
  private final StepRun run;

  /** Written on the plugin thread, before the step has a container. */
  private volatile List<Due> due = List.of();

  TaskEpilogs(AgentContext agent, StepRun run) {
    this.agent = agent;
    this.run = run;
  }

  /** On the plugin thread. */
  void askSetups(ProcessTracker tracker) {
    List<Due> found = new ArrayList<>(0);
    if (!run.context.ranks().isEmpty()) {
      for (TaskSetup setup : run.job.plugins.setups()) {
        setup.epilog(run.context).ifPresent(program -> found.add(new Due(tracker, setup, program)));
      }
    }
    due = found;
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
    Due next = due.get(index);
    new NodeCall(
            "task epilog of step " + run.context.id(),
            "task epilog",
            null,
            Wait.Kind.CLEANUP,
            agent.config().epilogTimeout(),
            null,
            run.launch.attempt(),
            run.number())
        .<@Nullable Void>run(
            agent,
            false,
            supervision -> {
              EpilogTasks tasks = new EpilogTasks(next.program.name(), run.context.ranks().size());
              supervision.report(tasks);
              return next.tracker
                  .start(PreparedTask.epilog(run.context, next.setup, next.program, tasks))
                  .thenCompose(
                      container -> tasks.awaitEnd(container, agent.machine.plugins()::run));
            },
            (value, failure) -> runFrom(index + 1, then));
  }
}
