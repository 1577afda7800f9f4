package dev.muster.core.agent.work;

import dev.muster.api.Wait;
import dev.muster.api.spi.JobContext;
import dev.muster.api.spi.TaskSetup;
import dev.muster.core.agent.uplink.Waits;
import dev.muster.core.shared.loop.Plugins;
import java.time.Duration;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Lets a node's task setups clean up after a job, one at a time and each within a deadline. */
final class SetupRelease {
  private static final Logger LOG = LoggerFactory.getLogger(SetupRelease.class);

  private SetupRelease() {}

  static void inReverse(
      AgentContext agent, Waits.Slot wait, JobContext job, List<TaskSetup> setups, Runnable then) {
    if (setups.isEmpty()) {
      then.run();
      return;
    }
    Duration timeout = agent.config().pluginTimeout();
    wait.bounded(Wait.Kind.CLEANUP, timeout, "its task setup will be given up");
    agent
        .machine
        .plugins()
        .callWithin(
            timeout,
            Plugins.blocking(() -> setups.get(setups.size() - 1).release(job)),
            outcome -> {
              if (outcome.failed()) {
                LOG.warn("A task setup could not clean up after {}: {}", job, outcome.error());
              }
              wait.clear();
              inReverse(agent, wait, job, setups.subList(0, setups.size() - 1), then);
            });
  }
}
