package dev.muster.sim.faults;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;

import dev.muster.api.ClusterConfig;
import dev.muster.api.Event;
import dev.muster.api.JobId;
import dev.muster.api.JobState;
import dev.muster.api.NodePhase;
import dev.muster.api.NodeSpec;
import dev.muster.api.spi.JobContext;
import dev.muster.sim.Observation;
import dev.muster.sim.SimulatedCluster;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * One random cluster, workload and series of faults, all fixed by a seed.
 *
 * <p>A new feature joins in three places: its faults in {@link Fault} and in the saboteur or the
 * plugins, its rules as an invariant in {@link Checker}'s list, and its repair in the recovery.
 */
final class FaultRun {
  /** Nodes do far fewer things than tasks, so each is that much likelier to draw a fault. */
  private static final int NODE_EAGERNESS = 4;

  private static final Duration STORM = ofSeconds(60);

  private final long seed;
  private final World world;
  private final Checker checker;
  private final Saboteur saboteur;

  /** The chance that something which a hook or task does is followed by a fault. */
  private double eagerness;

  FaultRun(long seed) {
    this.seed = seed;
    world = new World(seed);
    checker = new Checker(world);
    SimulatedCluster.Builder cluster =
        SimulatedCluster.builder().clock(world.clock).config(world.config).observer(this::observe);
    for (int count = world.dice.between(1, world.picksOnNodes ? 3 : 8);
        world.nodes.size() < count; ) {
      NodeSpec node = Layout.node(world.dice, world.equipment, world.nodes.size() + 1);
      world.nodes.add(node);
      cluster.node(node);
    }
    new Plugins(world).install(cluster);
    new Machinery(world).install(cluster);
    world.bugs.install(cluster);
    cluster.cron(DeferredJobsComeOnce.LISTED_TIMES);

    if (world.equipment.scheduling()) {
      cluster.policy(new WaywardPolicy(world));
    }
    if (world.equipment.controllerStore()) {
      cluster.simulatedStore();
    }
    if (world.stowsJobs) {
      cluster.controllerHeap(Burst.suits(world) ? Burst.SMALL_HEAP : Workload.SMALL_HEAP);
    }
    if (world.equipment.agentStores()) {
      cluster.agentStores();
    }
    world.attach(cluster.start());
    saboteur = new Saboteur(world);
  }

  /**
   * Runs to the end, or until shortly after the first violation. Call it once.
   *
   * @return the violations, first to last; none if the run passed
   */
  List<String> run() {
    return checker.judge(this::storm);
  }

  /** What struck and what was reached. */
  Tally tally() {
    return world.tally;
  }

  /** The seed, the settings and the timeline. */
  String report() {
    ClusterConfig config = world.config;
    return "Seed "
        + seed
        + ": "
        + world.equipment
        + ", tree width "
        + config.treeWidth()
        + ", prolog flags "
        + config.prologFlags()
        + ", unkillable "
        + config.unkillableStepAction()
        + ", keep hung hooks "
        + config.keepHungHooks()
        + ", return to service "
        + config.returnToService()
        + "\n"
        + Rulebook.describe(config.scheduling())
        + "\n"
        + world.cluster().timeline();
  }

  private void storm() {
    Dice dice = world.dice;
    Wishes wishes = new Wishes(world);
    Workload workload = new Workload(world, wishes);
    eagerness =
        dice.oneOf(
            world.picksOnNodes || world.picksOnDaemons
                ? List.of(0.04, 0.12)
                : List.of(0.0, 0.01, 0.04));

    if (dice.chance(0.7)) {
      world.cluster().network().delay(Duration.ZERO, ofMillis(dice.between(1, 5)));
    }
    world.cluster().network().knowsEnds(dice.chance(0.5));
    if (dice.chance(0.7)) {
      SimulatedCluster cluster = world.cluster();
      cluster.store().delay(ofMillis(dice.between(1, 10)));
      cluster
          .nodes()
          .forEach(node -> cluster.node(node).store().delay(ofMillis(dice.between(1, 10))));
    }
    if (world.equipment.scheduling()) {
      // Close together, so that jobs compete.
      Duration rush = ofSeconds(dice.oneOf(List.of(3, 10, 30)));
      atRandomTimes(dice.between(3, 8), rush, workload::submit);
      atRandomTimes(dice.between(1, 2), rush.dividedBy(2), wishes::reserve);
      atRandomTimes(dice.between(0, 2), rush, this::perhapsChangeRules);
      atRandomTimes(dice.between(0, 3), rush, new Administrator(world)::perhapsChangeQuota);
      atRandomTimes(dice.between(0, 3), rush.plusSeconds(5), saboteur::strikeAtJob);
    } else {
      atRandomTimes(dice.between(2, 8), workload::submit);
    }
    atRandomTimes(dice.between(0, world.picksOnNodes ? 14 : 6), saboteur::strike);
    atRandomTimes(dice.between(0, 3), saboteur::unstickSomeNode);
    if (dice.chance(0.3)) {
      atRandomTimes(1, workload::declareRecurring);
      atRandomTimes(world.equipment.controllerStore() ? 3 : 0, workload::leaveInInbox);
    }
    if (Burst.suits(world) && dice.chance(0.6)) {
      atRandomTimes(1, new Burst(world, saboteur, wishes)::submit);
    }
    checker.followEvents(this::onEvent);
    checker.advance(STORM);
  }

  private void perhapsChangeRules() {
    if (world.strikes(Fault.CHANGE_RULES, 1)) {
      new Administrator(world).reconfigure();
    }
  }

  private void atRandomTimes(int count, Runnable action) {
    atRandomTimes(count, STORM.dividedBy(2), action);
  }

  private void atRandomTimes(int count, Duration within, Runnable action) {
    for (int i = 0; i < count; i++) {
      world.after(ofMillis(world.dice.between(0, (int) within.toMillis())), action);
    }
  }

  private void observe(Observation seen) {
    checker.observe(seen);
    if (seen.job().isPresent()) {
      double chance = Burst.has(seen.job().get()) ? eagerness / 50 : eagerness;
      provoke(chance, seen.machine(), seen.job().map(JobContext::id));
    } else if (seen.call().isPresent() || seen.hook().isPresent()) {
      provoke(eagerness, seen.machine(), Optional.empty());
    } else if (seen.kind() == Observation.Kind.STORED && world.dice.chance(eagerness / 8)) {
      // Now, while the writer has yet to hear that its entry is stored.
      Optional<String> node = Optional.of(seen.machine()).filter(world.cluster().nodes()::contains);
      world.after(Duration.ZERO, () -> saboteur.strikeAt(node, Optional.empty()));
    }
  }

  private void onEvent(Event event) {
    if (event.type() == Event.Type.NODE_PHASE || event.type() == Event.Type.NODE_DOWN) {
      provoke(NODE_EAGERNESS * eagerness, event.node().orElseThrow(), Optional.empty());
      // A node quiesces, or is unknown, for only a moment, which a later strike would miss.
      NodePhase phase = event.state().map(NodePhase::valueOf).orElse(NodePhase.DOWN);
      if ((phase == NodePhase.POWERING_DOWN && world.strikes(Fault.RETIRE_NODE, 0.1))
          || (phase == NodePhase.UNKNOWN && world.strikes(Fault.RETIRE_NODE, 0.03))) {
        new Administrator(world).retire(event.node().orElseThrow());
      }
    } else if (event.type() == Event.Type.JOB_STATE
        && JobState.valueOf(event.state().orElseThrow()).isEnded()
        && (event.job().orElseThrow().index().orElse(0) <= 6 || world.dice.chance(0.03))
        && world.strikes(
            Fault.REQUEUE_JOB, Chronicle.state(event) == JobState.PREEMPTED ? 0.8 : 0.25)) {
      saboteur.requeue(event.job().orElseThrow());
    }
  }

  /** The worst moments are those just after something has changed. */
  private void provoke(double chance, String node, Optional<JobId> job) {
    if (world.dice.chance(chance)) {
      world.after(world.dice.upTo(ofSeconds(2)), () -> saboteur.strikeAt(Optional.of(node), job));
    }
  }
}
