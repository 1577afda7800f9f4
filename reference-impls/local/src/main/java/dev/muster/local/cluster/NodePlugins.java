package dev.muster.local.cluster;

import dev.muster.api.spi.Hook;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.TaskSetup;
import dev.muster.spi.features.NodeFeatures;
import dev.muster.spi.proctrack.ProcessTracker;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The plugins that every agent of a cluster gets. */
public record NodePlugins(
    List<ProcessTracker> trackers,
    Map<HookPoint, Hook> hooks,
    List<TaskSetup> setups,
    Optional<NodeFeatures> features) {

  /** The controller's hooks, or else those of a node. */
  public Map<HookPoint, Hook> hooks(boolean onController) {
    Map<HookPoint, Hook> chosen = new EnumMap<>(HookPoint.class);
    chosen.putAll(hooks);
    chosen.keySet().removeIf(point -> point.isOnController() != onController);
    return chosen;
  }
}
