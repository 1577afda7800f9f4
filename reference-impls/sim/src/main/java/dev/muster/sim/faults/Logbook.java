package dev.muster.sim.faults;

import static java.util.Objects.requireNonNull;

import dev.muster.api.RebootSpec;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * What administrators have asked of nodes, in order. Each drain and down gets a reason of its own,
 * by which it is known again in events.
 */
final class Logbook {
  private record Entry(int number, String author) {}

  private record Undrain(String node, String author) {}

  private final Map<String, Entry> byReason = new HashMap<>();
  private final Map<String, Integer> resumes = new HashMap<>();
  private final Map<Undrain, Integer> undrains = new HashMap<>();
  private final Set<String> rebooted = new HashSet<>();
  private final Set<String> resumedByReboot = new HashSet<>();
  private final Set<String> retired = new HashSet<>();
  private int entries;

  /** Enters a drain or down, and gives its reason. */
  String takeOut(String author) {
    String reason = "ticket " + ++entries;
    byReason.put(reason, new Entry(entries, author));
    return reason;
  }

  void resume(String node) {
    resumes.put(node, ++entries);
  }

  void undrain(String node, String author) {
    undrains.put(new Undrain(node, author), ++entries);
  }

  void reboot(String node, RebootSpec spec) {
    rebooted.add(node);
    if (spec.nextState() == RebootSpec.NextState.RESUME) {
      resumedByReboot.add(node);
    }
  }

  void retire(String node) {
    retired.add(node);
  }

  boolean askedToRetire(String node) {
    return retired.contains(node);
  }

  boolean knows(String reason) {
    return byReason.containsKey(reason);
  }

  boolean askedToReboot(String node) {
    return rebooted.contains(node);
  }

  boolean everResumed(String node) {
    return resumes.containsKey(node) || resumedByReboot.contains(node);
  }

  /** Whether a resume may have come after the drain or down with this reason. */
  boolean resumedAfter(String node, String reason) {
    return resumedByReboot.contains(node)
        || resumes.getOrDefault(node, 0) > requireNonNull(byReason.get(reason)).number();
  }

  boolean undrainedAfter(String node, String reason) {
    Entry drain = requireNonNull(byReason.get(reason));
    return undrains.getOrDefault(new Undrain(node, drain.author()), 0) > drain.number();
  }
}
