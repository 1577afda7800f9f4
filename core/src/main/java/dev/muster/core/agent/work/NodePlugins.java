package dev.muster.core.agent.work;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.common.base.Ascii;
import dev.muster.api.JobSpec;
import dev.muster.api.Program;
import dev.muster.api.StepSpec;
import dev.muster.api.spi.Hook;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.TaskSetup;
import dev.muster.core.shared.loop.Outcome;
import dev.muster.core.shared.loop.Text;
import dev.muster.spi.proctrack.ProcessTracker;
import dev.muster.spi.proctrack.StartException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The plugins that a node was given. */
public record NodePlugins(
    List<ProcessTracker> trackers,
    Map<HookPoint, Hook> hooks,
    List<TaskSetup> setups,
    @Nullable FeatureHelper features) {
  private static final String AGENT_USER = System.getProperty("user.name", "");

  /** A step's tracker, with what it said of itself when it was chosen. */
  record Tracker(ProcessTracker plugin, String name, Duration startTimeout) {}

  /** The tracker that a step names, or else the first that can run it as the right user. */
  Outcome<Tracker> trackerFor(StepSpec spec, JobSpec job) {
    try {
      for (ProcessTracker tracker : trackers) {
        if (fits(tracker, spec) && (anyWillDo(spec, job) || tracker.runsAsJobUser())) {
          // Half of the range leaves room to add it to any moment.
          long timeout = Math.min(NANOSECONDS.convert(tracker.startTimeout()), Long.MAX_VALUE / 2);
          return new Outcome<>(
              new Tracker(tracker, tracker.name(), Duration.ofNanos(timeout)), null);
        }
      }
      return new Outcome<>(null, StartException.jobFault(whyNoTracker(spec, job)));
    } catch (RuntimeException e) {
      return new Outcome<>(null, StartException.nodeFault("a tracker has failed: " + e));
    }
  }

  private static boolean fits(ProcessTracker tracker, StepSpec spec) {
    return spec.tracker().orElse(tracker.name()).equals(tracker.name())
        && tracker.runs(spec.program().kind());
  }

  /** Whether the step may run as the agent's user. The JVM calls an unknown user "?". */
  private static boolean anyWillDo(StepSpec spec, JobSpec job) {
    return !job.runAsUser().orElse(false)
        || spec.program().kind() == Program.Kind.NONE
        || (job.user().equals(Optional.of(AGENT_USER))
            && !List.of("root", "?").contains(AGENT_USER));
  }

  private String whyNoTracker(StepSpec spec, JobSpec job) {
    for (ProcessTracker tracker : trackers) {
      if (fits(tracker, spec)) {
        return "the job must run as the user %s, and the tracker %s would run it as %s"
            .formatted(Text.line(job.user().orElse("")), tracker.name(), AGENT_USER);
      }
    }
    String kind = Ascii.toLowerCase(spec.program().kind().name());
    return "no tracker"
        + spec.tracker().map(name -> " named " + Text.line(name)).orElse("")
        + " runs a "
        + kind
        + "; the node has "
        + trackers.stream().map(ProcessTracker::name).toList();
  }
}
