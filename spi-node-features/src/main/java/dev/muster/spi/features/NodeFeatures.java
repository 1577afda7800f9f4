package dev.muster.spi.features;

import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletionStage;

/**
 * Reads and changes a node's features. The controller and every agent are given one.
 *
 * <p>A feature counts as active only because {@link #active} said so. A job that needs others gets
 * idle nodes, which apply them, reboot if they must, and are asked again before the job starts.
 *
 * <p><b>Threading.</b> {@link #active} and {@link #apply} are called on the node, on the plugin
 * executor, one at a time, and may block. No job work runs on the node during {@link #apply}.
 *
 * <p><b>Failure.</b> Throwing, failing the stage and exceeding {@link #timeout()} are the same: the
 * node is drained with the exception's message, nothing more is applied, there is no reboot, and
 * the job is requeued. After an agent's restart the same feature may be applied again.
 */
public interface NodeFeatures {
  /** Which features there are, and who may have what. Called once, when a machine is built. */
  FeatureRules rules();

  /** How long each call may take. Called once, when an agent is built. */
  default Duration timeout() {
    return Duration.ofMinutes(5);
  }

  /**
   * The changeable features that the node has now; other names are ignored. Called when the agent
   * starts and after each change, on nodes that are offered any.
   */
  CompletionStage<Set<String>> active(FeatureQuery query) throws Exception;

  /**
   * Makes one feature active: at once if it needs no reboot, else from the next boot. Those that it
   * excludes then cease to be active.
   */
  CompletionStage<?> apply(FeatureChange change) throws Exception;
}
