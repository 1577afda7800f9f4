package dev.muster.sim.faults;

import dev.muster.api.spi.HookPoint;
import dev.muster.sim.Observation;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A node reboots only for an administrator, or for features whose helpers have all succeeded on
 * this boot.
 */
final class RebootsHaveCause implements Invariant {
  private final World world;
  private final Map<String, Set<String>> applied = new HashMap<>();

  RebootsHaveCause(World world) {
    this.world = world;
  }

  @Override
  public void observe(Observation seen) {
    String node = seen.machine();
    if (seen.kind() == Observation.Kind.BOOTED) {
      applied.remove(node);
    } else if (seen.feature().isPresent()) {
      if (seen.kind() == Observation.Kind.CALL_SUCCEEDED) {
        applied.computeIfAbsent(node, name -> new HashSet<>()).add(seen.feature().get());
      } else if (seen.kind() != Observation.Kind.CALL_STARTED) {
        applied.remove(node);
      }
    } else if (seen.kind() == Observation.Kind.HOOK_STARTED
        && seen.hook().orElseThrow().point() == HookPoint.REBOOT) {
      List<String> features = seen.hook().orElseThrow().features();
      Set<String> done = applied.getOrDefault(node, Set.of());
      if (features.isEmpty() && !world.logbook.askedToReboot(node)) {
        world.violation(node + " was rebooted, though nobody asked for that");
      } else if (!done.containsAll(features)) {
        world.violation(node + " was rebooted for " + features + ", but has applied only " + done);
      }
    }
  }
}
