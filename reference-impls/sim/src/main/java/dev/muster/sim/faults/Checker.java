package dev.muster.sim.faults;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;

import dev.muster.api.Event;
import dev.muster.api.JobQuery;
import dev.muster.api.JobState;
import dev.muster.api.NodeQuery;
import dev.muster.api.Scheduler;
import dev.muster.api.Statistics;
import dev.muster.api.StepState;
import dev.muster.sim.Observation;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;

/** Shows the invariants what really happens and what the controller says, and ends a run. */
final class Checker {
  private static final Duration BETWEEN_INSPECTIONS = ofSeconds(5);

  private final World world;
  private final List<Invariant> invariants;
  private long lastEvent;

  Checker(World world) {
    this.world = world;
    invariants =
        List.of(
            world.chronicle,
            new ResourcesAreGivenOnce(world),
            new CpusAreBoundOnce(world),
            new GpusAreGivenOnce(world),
            new WorkLiesBetweenHooks(world),
            new NothingStartsTwice(world),
            new NothingThatRanIsDenied(world),
            new NamesAreKept(world),
            new LifecyclesAreKept(world),
            new VerdictsAreTrue(world),
            new UsageAddsUp(world),
            new DeadlinesAreKept(world),
            new TheGateHolds(world),
            new WorkFindsItsNodeReady(world),
            world.deploys,
            new RebootsHaveCause(world),
            new AnswersAreBelieved(world),
            new HoldsKeepTheirOwners(world),
            new LeasesRunOut(world),
            new ResultsArePrompt(world),
            new ResultsAreKept(world),
            new BarriersHold(world),
            new JobsAreAdopted(world),
            new BrokenAgentsLeaveNoTasks(world),
            new LimitsHold(world),
            new NothingStartsEarly(world),
            new ArraysAddUp(world),
            new ReservationsAreRespected(world),
            new PreemptionIsByTheRules(world),
            new NothingWaitsInVain(world),
            new StandingsFit(world),
            new RetriesAreEarned(world),
            new JobsHaveTheirUsersRights(world),
            world.staging,
            world.drains,
            world.updates,
            world.logs,
            world.deferred,
            world.promises);
  }

  /**
   * Runs a story, lets the cluster recover, and makes the final checks. Call it once.
   *
   * @return the violations, first to last; none if the run passed
   */
  List<String> judge(Runnable story) {
    try {
      story.run();
      if (world.hasLostController()) {
        if (!world.clock.runUntil(() -> world.leftOpen().isEmpty(), ofSeconds(60))) {
          world.violation("the controller has stopped, and has not answered " + world.leftOpen());
        }
        return List.copyOf(world.violations);
      }
      new Recovery(world, this::advance).run();
      if (world.violations.isEmpty()) {
        inspect(JobQuery.all());
        world.promises.audit();
        world.ask("the statistics", world.scheduler().statistics(), this::checkNothingIsCounted);
        new QueriesAgree(world).check();
        world.clock.advance(ofMillis(100));
        invariants.forEach(Invariant::atEnd);
      }
    } catch (RuntimeException | AssertionError e) {
      world.violation(
          "the run broke off: " + e + " at " + Arrays.stream(e.getStackTrace()).limit(8).toList());
    }
    return List.copyOf(world.violations);
  }

  void observe(Observation seen) {
    if (seen.kind() == Observation.Kind.POWERED_OFF
        || seen.kind() == Observation.Kind.AGENT_KILLED) {
      check(invariant -> invariant.wiped(seen.machine()));
    } else if (seen.kind() == Observation.Kind.AGENT_LEFT) {
      world.orphaned.add(seen.machine());
      check(invariant -> invariant.orphaned(seen.machine()));
    }
    check(invariant -> invariant.observe(seen));
  }

  /** Checks each event of this controller and of every later one, and then passes it on. */
  void followEvents(Consumer<Event> then) {
    subscribe(then);
    world.onNewController(() -> subscribe(then));
  }

  /** Lets time pass and inspects the cluster meanwhile. It stops early after a violation. */
  void advance(Duration time) {
    Duration end = world.now().plus(time);
    while (world.violations.isEmpty() && world.now().compareTo(end) < 0) {
      world.clock.advance(BETWEEN_INSPECTIONS);
      if (world.hasLostController()) {
        return;
      }
      check(Invariant::tick);
      inspect(
          JobQuery.all()
              .withEstimates()
              .inState(
                  JobState.PENDING, JobState.CONFIGURING, JobState.RUNNING, JobState.COMPLETING));
    }
  }

  private void inspect(JobQuery jobs) {
    Scheduler scheduler = world.scheduler();
    world.ask(
        "the jobs",
        scheduler.jobs(jobs),
        page -> page.items().forEach(job -> check(invariant -> invariant.inspect(job))));
    world.ask(
        "the nodes",
        scheduler.nodes(NodeQuery.all()),
        page -> page.items().forEach(node -> check(invariant -> invariant.inspect(node))));
    world.ask(
        "the waits",
        scheduler.waits(Duration.ZERO),
        waits -> waits.forEach(wait -> check(invariant -> invariant.inspect(wait))));
  }

  /** The cluster is at rest, so any count but zero has missed a transition. */
  private void checkNothingIsCounted(Statistics counts) {
    for (JobState state : JobState.values()) {
      if (!state.isEnded() && counts.jobs(state) != 0) {
        world.violation("the statistics count " + counts.jobs(state) + " jobs as " + state);
      }
    }
    for (StepState state : StepState.values()) {
      if (!state.isEnded() && counts.steps(state) != 0) {
        world.violation("the statistics count " + counts.steps(state) + " steps as " + state);
      }
    }
  }

  private void subscribe(Consumer<Event> then) {
    int controller = world.controllers();
    long lastOfEarlier = lastEvent;
    world
        .scheduler()
        .subscribe(
            0,
            event -> {
              if (controller != world.controllers()) {
                return;
              }
              if (controller > 1 && lastEvent == lastOfEarlier && event.cursor() > lastEvent + 1) {
                check(invariant -> invariant.missedEvents(event.cursor() - 1));
              }
              lastEvent = event.cursor();
              check(invariant -> invariant.onEvent(event));
              then.accept(event);
            });
  }

  // The core would catch what a check throws, and take it for a plugin's failure.
  private void check(Consumer<Invariant> question) {
    try {
      invariants.forEach(question);
    } catch (RuntimeException e) {
      world.violation(
          "a check threw " + e + " at " + Arrays.stream(e.getStackTrace()).limit(3).toList());
    }
  }
}
