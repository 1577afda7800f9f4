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
  private final Leftovers leftovers = new Leftovers();
  private final Executor workers;
  final Agent agent;

  /** Starts the agent. {@code reboot} is called when the site's reboot hook, if any, succeeds. */
  Boot(Agent.Builder plan, Site site, Executor workers, Consumer<Boot> reboot) {
    this.workers = workers;
    site.trackers().forEach(tracker -> plan.tracker(new BootTracker(tracker, leftovers, workers)));
    site.setups().forEach(setup -> plan.taskSetup(new BootSetup(setup, leftovers)));
    site.features().ifPresent(plan::nodeFeatures);
    Map<HookPoint, Hook> hooks = new EnumMap<>(HookPoint.class);
    site.hooks(false).forEach((point, hook) -> hooks.put(point, new BootHook(hook, leftovers)));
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
    return agent.stop().thenRunAsync(leftovers::endAll, workers);
  }
}
