package dev.muster.sim.faults;

import dev.muster.api.Event;
import java.util.HashMap;
import java.util.Map;

/** What an administrator has drained or set down comes back only by an administrator's order. */
final class HoldsKeepTheirOwners implements Invariant {
  private static final String ALREADY_DOWN = "down: ";

  private final World world;
  private final Logbook logbook;

  /** The reasons for which nodes are set down. */
  private final Map<String, String> down = new HashMap<>();

  HoldsKeepTheirOwners(World world) {
    this.world = world;
    logbook = world.logbook;
  }

  @Override
  public void missedEvents(long cursor) {
    down.keySet().removeIf(logbook::askedToRetire);
  }

  @Override
  public void onEvent(Event event) {
    String node = event.node().orElse("");
    String reason = event.message();
    switch (event.type()) {
      case NODE_UNDRAINED -> {
        if (logbook.knows(reason)
            && !logbook.resumedAfter(node, reason)
            && !logbook.undrainedAfter(node, reason)) {
          world.violation("the hold " + reason + " on " + node + " was lifted by somebody else");
        }
      }
      case NODE_DOWN, NODE_NOTE -> {
        String cause =
            reason.startsWith(ALREADY_DOWN) ? reason.substring(ALREADY_DOWN.length()) : reason;
        if (logbook.knows(cause)) {
          down.put(node, cause);
        }
      }
      case NODE_UP -> {
        String cause = down.remove(node);
        if (cause != null && !logbook.resumedAfter(node, cause)) {
          world.violation(node + " was set down for " + cause + ", and came back by itself");
        }
      }
      case NODE_RETIRED -> down.remove(node);
      default -> {}
    }
  }
}
