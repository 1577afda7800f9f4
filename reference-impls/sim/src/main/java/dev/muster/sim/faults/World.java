package dev.muster.sim.faults;

import static java.util.Objects.requireNonNull;

import dev.muster.api.ClusterConfig;
import dev.muster.api.JobId;
import dev.muster.api.NodeSpec;
import dev.muster.api.Scheduler;
import dev.muster.api.SchedulerException;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.HookRequest;
import dev.muster.sim.SimulatedCluster;
import dev.muster.sim.VirtualClock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What the parts of one run share: the cluster, the dice, and a record of what was done to it. */
final class World {
  final VirtualClock clock;
  final Dice dice;

  /** Whether the run is a small cluster whose nodes get most of the faults, and many of them. */
  final boolean picksOnNodes;

  final Equipment equipment;
  final ClusterConfig config;
  final Logbook logbook = new Logbook();
  final Tally tally = new Tally();
  final List<String> violations = new ArrayList<>();

  /** Every node that was ever added, retired ones included. */
  final List<NodeSpec> nodes = new ArrayList<>();

  final List<JobId> jobs = new ArrayList<>();

  /** Jobs that somebody asked to cancel. */
  final Set<JobId> cancelled = new HashSet<>();

  /** Jobs that somebody sent a signal. */
  final Set<JobId> signalled = new HashSet<>();

  /** Jobs with a task that was to exceed its memory. */
  final Set<JobId> greedy = new HashSet<>();

  /** Jobs that somebody asked to requeue. */
  final Set<JobId> requeued = new HashSet<>();

  /** Jobs whose client has vanished, and when their leases run out. */
  final Map<JobId, Duration> lapsingLeases = new HashMap<>();

  /** Nodes that something was done to, for which they could rightly be set down. */
  final Set<String> harmed = new HashSet<>();

  /** Requests that have not been answered. */
  final Map<Object, String> unanswered = new LinkedHashMap<>();

  private final Set<Fault> allowed = EnumSet.noneOf(Fault.class);
  private final Map<String, Duration> paused = new HashMap<>();
  private Duration disturbedUntil = Duration.ZERO;
  private @Nullable SimulatedCluster cluster;

  World(long seed) {
    clock = VirtualClock.seeded(seed);
    dice = new Dice(seed);
    picksOnNodes = dice.chance(0.35);
    equipment = Equipment.pick(dice);
    config = Layout.config(dice, equipment);
    // Runs with few kinds of fault get further, and find other bugs, than runs with all of them.
    double share = dice.oneOf(List.of(0.05, 0.15, 0.4, 1.0));
    for (Fault fault : Fault.values()) {
      if (dice.chance(picksOnNodes ? (fault.strikesNodes() ? 0.6 : 0.15) : share)) {
        allowed.add(fault);
      }
    }
  }

  void attach(SimulatedCluster started) {
    cluster = started;
  }

  SimulatedCluster cluster() {
    return requireNonNull(cluster);
  }

  Scheduler scheduler() {
    return cluster().scheduler();
  }

  Duration now() {
    return clock.monotonic();
  }

  void after(Duration time, Runnable action) {
    clock.schedule(time, action);
  }

  boolean allows(Fault fault) {
    return allowed.contains(fault);
  }

  /** Decides whether a fault strikes now, and counts it if so. */
  boolean strikes(Fault fault, double probability) {
    boolean strikes = allows(fault) && dice.chance(probability);
    if (strikes) {
      tally.count(fault);
    }
    return strikes;
  }

  boolean struck(Fault fault) {
    return tally.of(fault) > 0;
  }

  boolean keepsWhenHung(HookRequest hook) {
    return config.keepHungHooks()
        && (hook.point() == HookPoint.PROLOG || hook.point() == HookPoint.EPILOG);
  }

  void stopFaults() {
    allowed.clear();
  }

  /** Records that machines may not keep up with each other for this long. */
  void disturb(Duration time) {
    Duration until = now().plus(time);
    if (until.compareTo(disturbedUntil) > 0) {
      disturbedUntil = until;
    }
  }

  /** Whether the controller has had time to catch up with every disturbance. */
  boolean isUndisturbed() {
    return disturbedUntil.isZero()
        || now().compareTo(disturbedUntil.plus(config.nodeTimeout().multipliedBy(2))) > 0;
  }

  boolean wasNeverDisturbed() {
    return disturbedUntil.isZero();
  }

  boolean hasOutlastedDisturbances() {
    return now().compareTo(disturbedUntil) > 0;
  }

  void recordPause(String node, Duration time) {
    paused.merge(node, time, Duration::plus);
  }

  /** How long a node's agents were paused in all, which is how late their timers may be. */
  Duration pauses(String node) {
    return paused.getOrDefault(node, Duration.ZERO);
  }

  /** Follows a request. It may be refused, but it must be answered, and not with a crash. */
  <T> void ask(String what, CompletableFuture<T> request, Consumer<T> then) {
    Object ticket = new Object();
    unanswered.put(ticket, what);
    var unused =
        request
            .thenAccept(then)
            .whenComplete(
                (result, failure) -> {
                  unanswered.remove(ticket);
                  if (failure != null && !(failure.getCause() instanceof SchedulerException)) {
                    violation(what + " failed with " + failure);
                  }
                });
  }

  /** As {@link #ask}, for a request whose result is of no interest. It goes on the timeline. */
  void order(String what, CompletableFuture<?> request) {
    cluster().note(what);
    ask(what, request, result -> {});
  }

  void violation(String what) {
    violations.add(what);
    if (cluster != null) {
      cluster.note("VIOLATION: " + what);
    }
  }
}
