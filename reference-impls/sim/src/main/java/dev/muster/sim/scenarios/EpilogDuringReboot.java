package dev.muster.sim.scenarios;

import static dev.muster.sim.SimulatedHook.failing;
import static dev.muster.sim.SimulatedHook.taking;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;

import dev.muster.api.Event;
import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeHold;
import dev.muster.api.NodePhase;
import dev.muster.api.PrologFlag;
import dev.muster.api.RebootSpec;
import dev.muster.api.StepSpec;
import dev.muster.api.spi.HookPoint;
import dev.muster.sim.Observation;
import dev.muster.sim.SimulatedFeatures;
import dev.muster.sim.SimulatedHook;
import dev.muster.spi.features.FeatureRules;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** A job's node swaps its GPU driver and reboots, and meanwhile the job's client dies. */
final class EpilogDuringReboot {
  private static final String NODE = "node1";
  private static final String OLD = "driver=470";
  private static final String WANTED = "driver=450";
  private static final Duration SWAP = ofSeconds(60);
  private static final Duration BOOT = ofSeconds(90);
  private static final Duration LEASE = ofSeconds(10);
  private static final Duration LONGEST_HOOK = ofSeconds(8);

  private enum Helper {
    FAILS(failing(ofSeconds(20), "exit status 3: no such module"), "exit status 3: no such module"),
    THROWS(SimulatedHook.throwing("no such helper"), "no such helper"),
    HANGS(SimulatedHook.hanging().named("swap-driver"), "swap-driver"),
    LIES(SimulatedHook.doingNothing(SWAP), "lacks " + WANTED);

    @SuppressWarnings("ImmutableEnumChecker") // It is immutable, but not annotated as such.
    final SimulatedHook plan;

    final String reason;

    Helper(SimulatedHook plan, String reason) {
      this.plan = plan;
      this.reason = reason;
    }
  }

  private final Stage stage;
  private SimulatedHook helperOfNode = taking(SWAP);

  private EpilogDuringReboot(Stage stage) {
    this.stage = stage;
    stage.config.healthCheckInterval(ofSeconds(stage.oneOf(7, 45)));
    stage.config.prologFlags(stage.oneOf(PrologFlag.ALLOC, PrologFlag.CONTAIN, PrologFlag.SERIAL));
    SimulatedHook reboot =
        taking(stage.upTo(ofSeconds(2))).goingDownAfter(stage.upTo(ofSeconds(20)));
    SimulatedHook rebootPlan = stage.oneOf(reboot, reboot.inGoodOrder()).bootingIn(BOOT);
    FeatureRules rules =
        FeatureRules.builder().offer(OLD).offer(WANTED).mutuallyExclusive(OLD, WANTED).build();
    stage
        .parts
        .simulatedHook(HookPoint.REBOOT, request -> rebootPlan)
        .simulatedFeatures(
            SimulatedFeatures.of(rules)
                .active("node[1-2]", OLD)
                .applying(
                    change -> change.node().name().equals(NODE) ? helperOfNode : taking(SWAP)));
    for (HookPoint point : List.of(HookPoint.PROLOG, HookPoint.EPILOG, HookPoint.HEALTH_CHECK)) {
      stage.parts.simulatedHook(point, request -> taking(stage.upTo(LONGEST_HOOK)));
    }
  }

  static List<Variant> variants() {
    List<Variant> variants = new ArrayList<>();
    BiConsumer<String, Consumer<EpilogDuringReboot>> add =
        (name, story) ->
            variants.add(
                new Variant(
                    name,
                    stage -> {
                      story.accept(new EpilogDuringReboot(stage));
                      NodeLog.check(stage);
                    }));
    add.accept("the client dies", EpilogDuringReboot::clientDies);
    add.accept("the client dies in the queue", EpilogDuringReboot::clientDiesInTheQueue);
    add.accept(
        "the job is cancelled as it is placed", story -> story.cancelledWithin(ofMillis(30)));
    add.accept(
        "the job is cancelled during the change", story -> story.cancelledWithin(SWAP.plus(BOOT)));
    add.accept("other work came first", EpilogDuringReboot::otherWorkCameFirst);
    for (Helper helper : Helper.values()) {
      add.accept("the helper " + helper, story -> story.badHelper(helper));
    }
    add.accept("a hook has a hold of its own", EpilogDuringReboot::holdOfAHook);
    return variants;
  }

  /** It may die at any time from the submission until its step has run for a while. */
  private void clientDies() {
    stage.start(1, 1);
    Duration death = stage.now().plus(stage.upTo(ofMinutes(5)));
    Duration renewed = stage.now();
    Job job = stage.submit(JobSpec.allocation().constraint(WANTED).lease(LEASE));
    boolean launched = false;
    while (stage.now().compareTo(death) < 0) {
      renewed = stage.now();
      stage.await(stage.scheduler().renew(job.id()));
      if (!launched && stage.info(job).state() == JobState.RUNNING) {
        launched = true;
        stage.await(
            stage.scheduler().start(job.id(), StepSpec.command("sleep", "infinity").build()));
      }
      stage.advance(ofSeconds(3));
    }
    stage.fault("CLIENT_VANISHES");

    stage.advanceTo(renewed.plus(LEASE).minusMillis(1));
    stage.must(
        !stage.info(job).state().isEnded(),
        "the job must last as long as its lease",
        stage.info(job));
    boolean changing = stage.node(NODE).phase() != NodePhase.UP;
    JobInfo done = stage.end(job);
    stage.mustName(done, "the job must be cancelled for its lease", "CANCELLED", "lease");
    if (changing) {
      stage.mustBeAt(stage.now(), renewed.plus(LEASE), "it must end as soon as its lease runs out");
    }
    mustComeBackChanged();
  }

  private void clientDiesInTheQueue() {
    stage.start(1, 1);
    stage.submit(JobSpec.command("sleep", Integer.toString(stage.between(11, 60))));
    Duration submitted = stage.now();
    Job job = stage.submit(JobSpec.allocation().constraint(WANTED).lease(LEASE));
    stage.fault("CLIENT_VANISHES");

    stage.mustEqual(
        stage.end(job).state(), JobState.CANCELLED, "a pending job must be cancelled too");
    stage.mustBeAt(stage.now(), submitted.plus(LEASE), "it must end when its lease runs out");
    stage.advance(ofMinutes(5));
    stage.mustEqual(applications(), 0L, "no change may begin for it");
    stage.mustAllBeIdle("the node must be idle");
  }

  private void cancelledWithin(Duration longest) {
    stage.start(1, 1);
    Job job = stage.submit(JobSpec.command("sleep", "infinity").constraint(WANTED));
    stage.advance(stage.upTo(longest.minusMillis(1)));
    stage.fault("CANCEL_JOB");
    stage.await(stage.scheduler().cancel(job.id()));

    stage.mustEqual(stage.info(job).state(), JobState.CANCELLED, "the job must end at once");
    // The withdrawal may overtake an order that is still on its way.
    stage.advance(ofSeconds(5));
    if (applications() > 0) {
      mustComeBackChanged();
    } else {
      stage.advance(ofMinutes(12));
      stage.mustEqual(applications(), 0L, "a change that was withdrawn must not begin");
      stage.mustEqual(stage.nodesThatRan(HookPoint.REBOOT), List.of(), "nor may it reboot");
      stage.mustBeIdle(NODE, "the node must be idle");
    }
    stage.mustEqual(stage.nodesThatRan(HookPoint.EPILOG), List.of(), "there must be no epilog");
  }

  /** An earlier job is cancelled at any point of its life, while health checks come and go. */
  private void otherWorkCameFirst() {
    stage.start(1, 2);
    Job first = stage.submit(JobSpec.command("sleep", "10"));
    Job job = stage.submit(JobSpec.command("sleep", "10").constraint(WANTED));
    stage.advance(stage.upTo(ofSeconds(30)));
    stage.fault("CANCEL_JOB");
    stage.await(stage.scheduler().cancel(first.id()));
    if (stage.oneOf(false, true)) {
      stage.fault("REBOOT_NODE");
      stage.await(stage.scheduler().reboot(NODE, RebootSpec.whenIdle()));
    }

    mustRunWithTheFeature(job, NODE, 0);
    stage.advance(ofMinutes(5));
    stage.mustAllBeIdle("the node must end idle");
  }

  private void badHelper(Helper helper) {
    helperOfNode = helper.plan;
    stage.start(2, 1);
    stage.fault("HELPER_" + helper);
    Job job = stage.submit(JobSpec.command("sleep", "10").constraint(WANTED));

    mustRunWithTheFeature(job, "node2", 1);
    stage.mustEqual(
        stage.nodesThatRan(HookPoint.REBOOT),
        helper == Helper.LIES ? List.of(NODE, "node2") : List.of("node2"),
        "a helper that fails or hangs must mean no reboot");
    stage.mustHaveHolds(NODE, "the node must be drained", NodeHold.Cause.FEATURES_FAILED);
    stage.mustName(stage.node(NODE).reason(), "the reason must say what went wrong", helper.reason);
    stage.mustEqual(
        stage.node(NODE).activeFeatures(), Set.of(OLD), "the real features must be read back");
    stage.mustEqual(
        stage.nodesThatRan(HookPoint.PROLOG), List.of("node2"), "the job must not start there");
  }

  private void holdOfAHook() {
    Duration repaired = ofMinutes(stage.between(1, 5));
    stage.parts.simulatedHook(
        HookPoint.HEALTH_CHECK,
        request -> {
          if (stage.now().compareTo(repaired) < 0) {
            request.drain("nhc", "no GPU driver");
          } else {
            request.undrain("nhc");
          }
          return taking(Duration.ZERO);
        });
    stage.start(2, 1);
    stage.fault("DRAIN_NODE");
    stage.await(stage.scheduler().drain("node2", "nhc", "bad fan"));
    stage.mustHaveHolds(NODE, "a hook must be able to drain its node", NodeHold.Cause.HOOK);
    stage.mustEqual(
        stage.node(NODE).reason(), Optional.of("no GPU driver"), "the reason must be its own");

    stage.advanceTo(repaired.plusMinutes(1));
    stage.mustBeIdle(NODE, "it must be able to lift its hold");
    stage.mustHaveHolds("node2", "it must lift no other", NodeHold.Cause.ADMINISTRATOR);
  }

  private void mustRunWithTheFeature(Job job, String node, int restarts) {
    JobInfo started = stage.await(job.started());
    stage.mustEqual(List.copyOf(started.nodes()), List.of(node), "the job must get a sound node");
    stage.mustEqual(
        stage.cluster().node(node).activeFeatures(),
        Set.of(WANTED),
        "its node must really have the feature");
    JobInfo done = stage.end(job);
    stage.must(done.state() == JobState.COMPLETED, "the job must complete", done);
    stage.mustEqual(done.restarts(), restarts, "it must be requeued only for a failed change");
  }

  private void mustComeBackChanged() {
    stage.advance(ofMinutes(12));
    stage.mustEqual(applications(), 1L, "the change must be made once");
    stage.mustEqual(
        stage.nodesThatRan(HookPoint.REBOOT), List.of(NODE), "it must run through its reboot");
    stage.mustEqual(
        stage.node(NODE).activeFeatures(), Set.of(WANTED), "the node must have the new feature");
    stage.mustEqual(stage.nodesOf(Event.Type.NODE_DRAINED), List.of(), "it must not be drained");
    stage.mustEqual(stage.nodesOf(Event.Type.NODE_DOWN), List.of(), "it must not go down");
    stage.mustBeIdle(NODE, "it must return idle");
  }

  private long applications() {
    return stage.seen(Observation.Kind.CALL_STARTED).stream()
        .filter(seen -> seen.feature().isPresent())
        .count();
  }
}
