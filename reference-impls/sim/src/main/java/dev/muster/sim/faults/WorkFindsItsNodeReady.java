package dev.muster.sim.faults;

import dev.muster.api.Event;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.HookRequest;
import dev.muster.api.spi.JobContext;
import dev.muster.sim.Observation;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** A job starts only where its features are really active, and after this boot's health check. */
final class WorkFindsItsNodeReady implements Invariant {
  private final World world;
  private final Set<String> checked = new HashSet<>();
  private final Set<String> passed = new HashSet<>();

  WorkFindsItsNodeReady(World world) {
    this.world = world;
  }

  @Override
  public void observe(Observation seen) {
    HookPoint point = seen.hook().map(HookRequest::point).orElse(null);
    boolean starts = seen.kind() == Observation.Kind.HOOK_STARTED;
    if (seen.kind() == Observation.Kind.BOOTED) {
      checked.remove(seen.machine());
      passed.remove(seen.machine());
    } else if (point == HookPoint.HEALTH_CHECK && !starts) {
      checked.add(seen.machine());
      if (seen.kind() == Observation.Kind.HOOK_SUCCEEDED) {
        passed.add(seen.machine());
      }
    } else if ((point == HookPoint.PROLOG && starts)
        || seen.kind() == Observation.Kind.CONTAINER_CREATED) {
      checkHealth(seen, seen.machine());
      checkFeatures(seen, seen.job().orElseThrow());
    }
  }

  // Under a paused agent, a check can run out of time before it has begun.
  @Override
  public void onEvent(Event event) {
    if (event.type() == Event.Type.NODE_DRAINED
        && event.message().startsWith("the health check timed out")) {
      checked.add(event.node().orElseThrow());
    }
  }

  private void checkHealth(Observation seen, String node) {
    boolean overruled = checked.contains(node) && world.logbook.everResumed(node);
    if (world.equipment.healthCheck() && !passed.contains(node) && !overruled) {
      world.violation(seen + " came before this boot had passed a health check");
    }
  }

  private void checkFeatures(Observation seen, JobContext job) {
    String wanted = job.spec().constraint().toString();
    if (!Machinery.CONSTRAINTS.contains(wanted)) {
      return;
    }
    // Read here and not by the core's parser, which is among the things under test.
    Set<String> active = world.cluster().node(seen.machine()).activeFeatures();
    if (Arrays.stream(wanted.split("\\|", -1))
        .noneMatch(choice -> active.containsAll(List.of(choice.split("&", -1))))) {
      world.violation(seen + " needs " + wanted + ", but the node has " + active);
    }
  }
}
