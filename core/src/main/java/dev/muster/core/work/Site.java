package dev.muster.core.work;

import com.google.common.base.Ascii;
import dev.muster.api.StepSpec;
import dev.muster.api.spi.Hook;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.TaskSetup;
import dev.muster.core.loop.Text;
import dev.muster.spi.proctrack.ProcessTracker;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The plugins that a node was given. */
public record Site(
    List<ProcessTracker> trackers,
    Map<HookPoint, Hook> hooks,
    List<TaskSetup> setups,
    @Nullable FeatureHelper features) {
  /** The tracker that a step names, or else the first that runs its kind of program. */
  Optional<ProcessTracker> trackerFor(StepSpec spec) {
    for (ProcessTracker tracker : trackers) {
      if (spec.tracker().orElse(tracker.name()).equals(tracker.name())
          && tracker.runs(spec.program().kind())) {
        return Optional.of(tracker);
      }
    }
    return Optional.empty();
  }

  String whyNoTracker(StepSpec spec) {
    String kind = Ascii.toLowerCase(spec.program().kind().name());
    return "no tracker"
        + spec.tracker().map(name -> " named " + Text.line(name)).orElse("")
        + " runs a "
        + kind
        + "; the node has "
        + trackers.stream().map(ProcessTracker::name).toList();
  }
}
