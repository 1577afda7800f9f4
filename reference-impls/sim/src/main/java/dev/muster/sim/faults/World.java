package dev.muster.sim.faults;

import static java.util.Objects.requireNonNull;

import dev.muster.api.ClusterConfig;
import dev.muster.api.JobId;
import dev.muster.api.NodeSpec;
import dev.muster.api.Scheduler;
import dev.muster.api.SchedulerException;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.HookRequest;
import dev.muster.api.spi.JobContext;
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
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * What the parts of one run share: the cluster, the dice, and a record of what was done to it.
 * Tests that plant violations extend it, to come between the checks and the controller.
 */
class World {
  private static final Duration RETRY = Duration.ofMillis(500);
  private static final Set<SchedulerException.Code> WORTH_RETRYING =
      Set.of(
          SchedulerException.Code.CLOSED,
          SchedulerException.Code.INTERNAL,
          SchedulerException.Code.UNAVAILABLE,
          SchedulerException.Code.OUTCOME_UNKNOWN);

  final VirtualClock clock;
  final Dice dice;

  /** Whether the run is a small cluster whose nodes get most of the faults, and many of them. */
  final boolean picksOnNodes;

  /** Whether its daemons and their stores get most of the faults instead. */
  final boolean picksOnDaemons;

  final Equipment equipment;

  /** Whether its controller has so little memory that some environments stay in the store. */
  final boolean stowsJobs;

  final ClusterConfig config;
  final Logbook logbook = new Logbook();
  final PromisesAreKept promises = new PromisesAreKept(this);
  final DeferredJobsComeOnce deferred = new DeferredJobsComeOnce(this);
  final Chronicle chronicle = new Chronicle(this);
  final UpdatesHold updates = new UpdatesHold(this);
  final LogsAreTrue logs = new LogsAreTrue(this);
  final DeploysAreSafe deploys = new DeploysAreSafe(this);
  final StagingIsTruthful staging = new StagingIsTruthful(this);
  final DrainsHold drains = new DrainsHold(this);
  final Bugs bugs = new Bugs(this);
  final Rulebook rulebook;
  final Tally tally = new Tally();
  final List<String> violations = new ArrayList<>();

  /** Every node that was ever added, retired ones included. */
  final List<NodeSpec> nodes = new ArrayList<>();

  final List<JobId> jobs = new ArrayList<>();

  /** Jobs that somebody asked to cancel. */
  final JobSet cancelled = new JobSet();

  /** Jobs that somebody sent a signal. */
  final JobSet signalled = new JobSet();

  /** Jobs with a task that was to exceed its memory. */
  final Set<JobId> greedy = new HashSet<>();

  /** Jobs with a step whose keeper died before its launch. */
  final Set<JobId> lostLaunches = new HashSet<>();

  /** Jobs that somebody asked to requeue. */
  final JobSet requeued = new JobSet();

  /** Jobs whose client has vanished, and when their leases run out. */
  final Map<JobId, Duration> lapsingLeases = new HashMap<>();

  /** Nodes that something was done to, for which they could rightly be set down. */
  final Set<String> harmed = new HashSet<>();

  /** Nodes whose agent has gone and left its jobs to the next. */
  final Set<String> orphaned = new HashSet<>();

  /** Nodes whose host is closing, and when the grace of their functions ends. */
  final Map<String, Duration> closingHosts = new HashMap<>();

  /** Nodes that were shut down in good order. */
  final Set<String> shutDown = new HashSet<>();

  /** Nodes whose store was made to fail. */
  final Set<String> brokenStores = new HashSet<>();

  /** The controllers that have crashed, numbered as by {@link #controllers()}. */
  final Set<Integer> crashedControllers = new HashSet<>();

  /** Requests that have not been answered. */
  final Map<Object, String> unanswered = new LinkedHashMap<>();

  /** How often a controller has started again from its store, after a bug. */
  int controllerRestarts;

  /** Hears the name of each node whose agent stops for a bug. */
  Consumer<String> stoppedAgents = node -> {};

  /** The requests that were open when a controller with no store stopped, if one has. */
  private @Nullable Set<Object> openAtTheEnd;

  private final Set<Fault> allowed = EnumSet.noneOf(Fault.class);
  private final Map<String, Duration> paused = new HashMap<>();
  private final Map<Object, Runnable> cutOffs = new LinkedHashMap<>();
  private Runnable onNewController = () -> {};
  private int controllers = 1;
  private Duration controllerAwayUntil = Duration.ZERO;
  private Duration disturbedUntil = Duration.ZERO;
  private @Nullable SimulatedCluster cluster;

  World(long seed) {
    clock = VirtualClock.seeded(seed);
    dice = new Dice(seed);
    picksOnNodes = dice.chance(0.3);
    picksOnDaemons = !picksOnNodes && dice.chance(0.4);
    equipment = Equipment.pick(dice, picksOnDaemons ? 0.85 : 0.4);
    stowsJobs = equipment.controllerStore() && !equipment.scheduling() && seed % 2 == 0;
    config = Layout.config(dice, equipment);
    rulebook = new Rulebook(this);
    // Runs with few kinds of fault get further, and find other bugs, than runs with all of them.
    double share = dice.oneOf(List.of(0.05, 0.15, 0.4, 1.0));
    for (Fault fault : Fault.values()) {
      boolean favoured = picksOnNodes ? fault.strikesNodes() : fault.isOutage();
      double chance = picksOnNodes || picksOnDaemons ? (favoured ? 0.6 : 0.15) : share;
      if (dice.chance(fault.strikesQueue() ? 0.5 : chance)) {
        allowed.add(fault);
      }
    }
  }

  /** A world in which no fault strikes by chance. */
  World(VirtualClock clock, Equipment equipment, ClusterConfig config) {
    this.clock = clock;
    this.equipment = equipment;
    this.stowsJobs = false;
    this.config = config;
    dice = new Dice(0);
    picksOnNodes = false;
    picksOnDaemons = false;
    rulebook = new Rulebook(this);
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

  /** The scheduler that this attempt's commands have on its node, which must be on. */
  Scheduler schedulerFor(JobContext attempt) {
    return cluster().node(attempt.node().name()).scheduler().actingFor(attempt);
  }

  /** How many have been started. */
  int controllers() {
    return controllers;
  }

  void onNewController(Runnable action) {
    onNewController = action;
  }

  /** Starts another controller. Clients turn to it, and hear nothing more from the last. */
  void replaceController() {
    List<Runnable> open = List.copyOf(cutOffs.values());
    controllers++;
    cluster().startController();
    onNewController.run();
    promises.audit();
    open.forEach(Runnable::run);
  }

  /** A controller with no store has stopped for good, which ends the run. */
  void loseController() {
    openAtTheEnd = Set.copyOf(unanswered.keySet());
    stopFaults();
  }

  boolean hasLostController() {
    return openAtTheEnd != null;
  }

  /** What the lost controller was asked and has not answered. */
  List<String> leftOpen() {
    return unanswered.keySet().stream()
        .filter(requireNonNull(openAtTheEnd)::contains)
        .map(unanswered::get)
        .toList();
  }

  /** Records that the controller may do nothing for this long. */
  void controllerIsAway(Duration time) {
    Duration until = now().plus(time).plus(config.retryInterval().multipliedBy(2));
    if (until.compareTo(controllerAwayUntil) > 0) {
      controllerAwayUntil = until;
    }
    disturb(until.minus(now()));
  }

  boolean controllerIsBack() {
    return now().compareTo(controllerAwayUntil) > 0;
  }

  boolean controllerWasEverAway() {
    return !controllerAwayUntil.isZero();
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
    bugs.defuse();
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
        untilNewController(request)
            .thenAccept(then)
            .whenComplete(
                (result, failure) -> {
                  unanswered.remove(ticket);
                  if (failure != null && !(failure.getCause() instanceof SchedulerException)) {
                    violation(what + " failed with " + failure);
                  }
                });
  }

  /** As {@link #ask}, but asks again for as long as no controller gives a firm answer. */
  <T> void insist(
      String what, Function<Scheduler, CompletableFuture<T>> request, Consumer<T> then) {
    CompletableFuture<T> answer = untilNewController(request.apply(scheduler()));
    ask(what, answer, then);
    var unused =
        answer.whenComplete(
            (result, failure) -> {
              Throwable cause =
                  failure instanceof CompletionException ? failure.getCause() : failure;
              if (cause instanceof SchedulerException refusal && isWorthRetrying(refusal)) {
                after(RETRY, () -> insist(what, request, then));
              }
            });
  }

  static boolean isWorthRetrying(SchedulerException refusal) {
    return WORTH_RETRYING.contains(refusal.code());
  }

  /** Each restart cuts a stored moment, and the stored clock, to the millisecond. */
  Duration storedPrecision() {
    return Duration.ofMillis(2L * (controllers - 1 + controllerRestarts));
  }

  /** The same answer, or a refusal as soon as the controller is replaced. */
  <T> CompletableFuture<T> untilNewController(CompletableFuture<T> request) {
    CompletableFuture<T> answer = new CompletableFuture<>();
    Object ticket = new Object();
    cutOffs.put(
        ticket,
        () -> {
          cutOffs.remove(ticket);
          answer.completeExceptionally(
              new SchedulerException(
                  SchedulerException.Code.CLOSED, "the controller was replaced"));
        });
    var unused =
        request.whenComplete(
            (result, failure) -> {
              cutOffs.remove(ticket);
              if (failure == null) {
                answer.complete(result);
              } else {
                answer.completeExceptionally(failure);
              }
            });
    return answer;
  }

  /** As {@link #ask}, for a request whose result is of no interest. It goes on the timeline. */
  void order(String what, CompletableFuture<?> request) {
    cluster().note(what);
    ask(what, request, result -> {});
  }

  void release(JobId job) {
    cluster().note("release job " + job);
    insist("the release of job " + job, scheduler -> scheduler.release(job), done -> {});
  }

  void violation(String what) {
    violations.add(what);
    if (cluster != null) {
      cluster.note("VIOLATION: " + what);
    }
  }
}
