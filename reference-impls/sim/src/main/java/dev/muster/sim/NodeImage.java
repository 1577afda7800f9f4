package dev.muster.sim;

import dev.muster.api.spi.Hook;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.TaskSetup;
import dev.muster.core.Agent;
import dev.muster.spi.proctrack.ProcessTracker;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** What is installed on every node. */
record NodeImage(
    Map<String, SimulatedProgram> programs,
    Map<HookPoint, Function<Workspace, Hook>> hooks,
    List<TaskSetup> taskSetups,
    List<ProcessTracker> trackers) {

  void install(Agent.Builder agent, Workspace workspace) {
    hooks.forEach((point, hook) -> agent.hook(point, hook.apply(workspace)));
    taskSetups.forEach(agent::taskSetup);
    trackers.forEach(agent::tracker);
    agent.tracker(new SimulatedTracker(workspace, programs));
  }
}
