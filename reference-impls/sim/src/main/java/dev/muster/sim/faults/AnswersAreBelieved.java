package dev.muster.sim.faults;

import static java.time.Duration.ofSeconds;

import dev.muster.api.Event;
import dev.muster.api.NodePhase;
import dev.muster.api.spi.HookPoint;
import dev.muster.sim.Observation;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/** A node that has come up and answers is never declared not to have come up. */
final class AnswersAreBelieved implements Invariant {
  /** Ample for a handshake on a sound network. */
  private static final Duration TIME_TO_BE_HEARD = ofSeconds(3);

  private final World world;
  private final Map<String, String> phases = new HashMap<>();
  private final Map<String, Duration> bootedAt = new HashMap<>();

  AnswersAreBelieved(World world) {
    this.world = world;
  }

  @Override
  public void observe(Observation seen) {
    if (seen.kind() == Observation.Kind.BOOTED) {
      bootedAt.put(seen.machine(), seen.time());
    } else if (seen.hook().filter(hook -> hook.point() == HookPoint.REBOOT).isPresent()) {
      bootedAt.remove(seen.machine()); // Only a later boot will do.
    }
  }

  @Override
  public void wiped(String node) {
    bootedAt.remove(node);
  }

  @Override
  public void orphaned(String node) {
    bootedAt.remove(node);
  }

  @Override
  public void missedEvents(long cursor) {
    phases.clear();
  }

  @Override
  public void onEvent(Event event) {
    if (event.job().isPresent() || event.state().isEmpty()) {
      return;
    }
    String node = event.node().orElseThrow();
    String before = phases.put(node, event.state().get());
    if (event.type() != Event.Type.NODE_DOWN
        || !(event.message().contains("did not power up")
            || event.message().contains("did not come back"))) {
      return;
    }
    Duration booted = bootedAt.get(node);
    boolean awaited =
        before == null
            || NodePhase.POWERING_UP.name().equals(before)
            || NodePhase.REBOOTING.name().equals(before);
    boolean answers =
        booted != null
            && world.isUndisturbed()
            && booted.plus(TIME_TO_BE_HEARD).compareTo(world.now()) < 0;
    if (!awaited || answers) {
      world.violation(
          node + " was " + before + " and had come up, but was set down: " + event.message());
    }
  }
}
