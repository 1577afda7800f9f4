package dev.muster.local.cluster;

import dev.muster.api.spi.Hook;
import dev.muster.api.spi.HookPoint;
import dev.muster.core.Agent;
import dev.muster.process.threads.Stages;
import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/** One boot of a node that has no machine of its own: an agent, and all that it has started. */
final class Boot {
  private final BootResources resources = new BootResources();
  private final Executor workers;
  final Agent agent;

  /** Starts the agent. {@code reboot} is called when the reboot hook, if any, succeeds. */
  Boot(Agent.Builder plan, NodePlugins plugins, Executor workers, Consumer<Boot> reboot) {
    this.workers = workers;
    plugins
        .trackers()
        .forEach(tracker -> plan.tracker(new BootTracker(tracker, resources, workers)));
    plugins.setups().forEach(setup -> plan.taskSetup(new BootSetup(setup, resources)));
    plugins.features().ifPresent(plan::nodeFeatures);
    Map<HookPoint, Hook> hooks = new EnumMap<>(HookPoint.class);
    plugins.hooks(false).forEach((point, hook) -> hooks.put(point, new BootHook(hook, resources)));
    Hook beforeReboot = hooks.getOrDefault(HookPoint.REBOOT, request -> Stages.DONE);
    hooks.put(
        HookPoint.REBOOT, request -> beforeReboot.run(request).thenRun(() -> reboot.accept(this)));
    hooks.forEach(plan::hook);
    agent = plan.start();
  }

  /** Ends it as a loss of power would: with no word to the controller, and no epilog. */
  CompletionStage<Void> cutOff() {
    agent.close();
    // For a closed agent, stop() only says when it has let go of its address.
    return agent.stop().thenRunAsync(resources::endAll, workers);
  }
}
