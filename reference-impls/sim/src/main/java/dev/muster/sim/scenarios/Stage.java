package dev.muster.sim.scenarios;

import static java.time.Duration.ofMillis;
import static java.util.Objects.requireNonNull;

import dev.muster.api.ClusterConfig;
import dev.muster.api.Event;
import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeHold;
import dev.muster.api.NodeInfo;
import dev.muster.api.NodeQuery;
import dev.muster.api.NodeState;
import dev.muster.api.Scheduler;
import dev.muster.api.spi.HookPoint;
import dev.muster.sim.Observation;
import dev.muster.sim.SimulatedCluster;
import dev.muster.sim.VirtualClock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletionStage;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A simulated cluster for one variant and seed, and the words in which incidents are told. */
final class Stage {
  /** More than a few messages take, and less than any timer that catches a fault. */
  static final Duration SLACK = ofMillis(400);

  private static final Duration PATIENCE = Duration.ofDays(7);

  final VirtualClock clock;
  final ClusterConfig.Builder config = ClusterConfig.builder();
  final SimulatedCluster.Builder parts;
  final List<Observation> observations = new ArrayList<>();
  final List<Event> events = new ArrayList<>();
  final List<String> faults = new ArrayList<>();
  private final SplittableRandom random;
  private @Nullable SimulatedCluster cluster;

  /** A rule was broken. */
  static final class Broken extends RuntimeException {
    private static final long serialVersionUID = 1;

    Broken(String message) {
      super(message, null, false, false);
    }
  }

  Stage(long seed) {
    clock = VirtualClock.seeded(seed);
    // Not the clock's own sequence, or choices would be correlated with the order of tasks.
    random = new SplittableRandom(~seed);
    parts = SimulatedCluster.builder().clock(clock).observer(observations::add);
  }

  /** Starts the cluster, on a network that may reorder and repeat packets. */
  void start() {
    cluster = parts.config(config.build()).start();
    cluster.scheduler().subscribe(0, events::add);
    cluster.network().delay(Duration.ZERO, ofMillis(oneOf(0, 1, 10))).repeat(oneOf(0.0, 0.2));
    advance(Duration.ZERO);
  }

  void start(int nodes, int cpus) {
    parts.nodes("node[1-" + nodes + "]", node -> node.cpus(cpus));
    start();
  }

  SimulatedCluster cluster() {
    return requireNonNull(cluster);
  }

  Scheduler scheduler() {
    return cluster().scheduler();
  }

  String timeline() {
    return cluster == null ? "" : cluster.timeline();
  }

  /** Counts a fault that the story brings about. */
  void fault(String kind) {
    faults.add(kind);
    if (cluster != null) {
      cluster.note("fault " + kind);
    }
  }

  int between(int min, int max) {
    return random.nextInt(min, max + 1);
  }

  @SafeVarargs
  final <T> T oneOf(T... choices) {
    return choices[random.nextInt(choices.length)];
  }

  String anyNode(int count) {
    return "node" + between(1, count);
  }

  /** A time of up to this long. Short ones are common, because that is where the races are. */
  Duration upTo(Duration max) {
    int longest = Math.toIntExact(max.toMillis());
    return ofMillis(between(0, oneOf(0, Math.min(longest, 20), longest, longest)));
  }

  Duration now() {
    return clock.monotonic();
  }

  void advance(Duration time) {
    clock.advance(time);
  }

  void advanceTo(Duration time) {
    if (time.compareTo(now()) > 0) {
      advance(time.minus(now()));
    }
  }

  <T> T await(CompletionStage<T> stage) {
    return cluster().await(stage, PATIENCE);
  }

  /** Runs until something has been seen, and gives the first. */
  Observation awaitSeen(String what, Predicate<Observation> wanted) {
    must(
        clock.runUntil(() -> observations.stream().anyMatch(wanted), Duration.ofHours(1)),
        what,
        "an hour without it");
    return observations.stream().filter(wanted).findFirst().orElseThrow();
  }

  Job submit(JobSpec.Builder spec) {
    return await(scheduler().submit(spec.build()));
  }

  JobInfo end(Job job) {
    return await(job.completion());
  }

  JobInfo info(Job job) {
    return await(scheduler().job(job.id()));
  }

  NodeInfo node(String name) {
    return await(scheduler().node(name));
  }

  List<NodeInfo> nodes() {
    return await(scheduler().nodes(NodeQuery.all())).items();
  }

  List<Observation> seen(Observation.Kind kind) {
    return observations.stream().filter(seen -> seen.kind() == kind).toList();
  }

  List<Observation> seen(Observation.Kind kind, String node) {
    return seen(kind).stream().filter(seen -> seen.machine().equals(node)).toList();
  }

  List<Observation> hookStarts(HookPoint point) {
    return observations.stream().filter(startOf(point)).toList();
  }

  static Predicate<Observation> startOf(HookPoint point) {
    return seen ->
        seen.kind() == Observation.Kind.HOOK_STARTED && seen.hook().orElseThrow().point() == point;
  }

  List<String> nodesThatRan(HookPoint point) {
    return hookStarts(point).stream().map(Observation::machine).sorted().toList();
  }

  List<String> nodesOf(Event.Type type) {
    return events.stream()
        .filter(event -> event.type() == type)
        .map(event -> event.node().orElseThrow())
        .toList();
  }

  void must(boolean holds, String rule, Object found) {
    if (!holds) {
      throw new Broken(rule + ", but found " + found);
    }
  }

  void mustEqual(Object found, Object expected, String rule) {
    must(found.equals(expected), rule + ": expected " + expected, found);
  }

  void mustName(Object text, String rule, String... parts) {
    for (String part : parts) {
      must(text.toString().contains(part), rule + ": expected \"" + part + '"', text);
    }
  }

  /** Requires that something happened when it was due, or as soon after as messages allow. */
  void mustBeAt(Duration found, Duration due, String rule) {
    must(
        found.compareTo(due) >= 0 && found.compareTo(due.plus(SLACK)) <= 0,
        rule + ": expected it at " + due.toMillis() / 1e3 + " s",
        found.toMillis() / 1e3 + " s");
  }

  void mustBeIdle(String name, String rule) {
    NodeInfo node = node(name);
    must(
        node.state() == NodeState.IDLE && node.flags().isEmpty() && node.jobs().isEmpty(),
        rule,
        node);
  }

  void mustAllBeIdle(String rule) {
    nodes().forEach(node -> mustBeIdle(node.name(), rule));
  }

  void mustHaveHolds(String node, String rule, NodeHold.Cause... causes) {
    mustEqual(node(node).holds().stream().map(NodeHold::cause).toList(), List.of(causes), rule);
  }
}
