package dev.muster.core.agent.work;

import dev.muster.api.spi.StepContext;
import dev.muster.api.spi.TaskSetup;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.ProcessTracker;
import dev.muster.spi.proctrack.RecoverRequest;
import dev.muster.spi.proctrack.TaskListener;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The request for a container that an earlier agent started, or may have. */
record Recovery(StepContext step, Optional<String> handle, TaskListener listener)
    implements RecoverRequest {
  private static final Logger LOG = LoggerFactory.getLogger(Recovery.class);

  /** On the plugin thread. */
  CompletionStage<Optional<Container>> carryOut(List<TaskSetup> setups, ProcessTracker tracker) {
    for (TaskSetup setup : setups) {
      try {
        setup.adopt(step);
      } catch (IOException | RuntimeException e) {
        LOG.warn("A task setup could not adopt {}: {}", step, e.toString());
      }
    }
    return tracker.recover(this);
  }
}
