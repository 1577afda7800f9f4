package dev.muster.sim.faults;

import dev.muster.api.Event;
import dev.muster.api.ExitStatus;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobState;
import dev.muster.api.Program;
import dev.muster.api.Signal;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepState;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.HookRequest;
import dev.muster.sim.Observation;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Nothing stale changes the present: whatever the controller says of a job, step or node has a real
 * cause in the latest attempt, and each task is counted once.
 */
final class VerdictsAreTrue implements Invariant {
  private static final List<Fault> NODE_FAULTS =
      List.of(
          Fault.HOOK_FAILS,
          Fault.HOOK_THROWS,
          Fault.HOOK_HANGS,
          Fault.START_FAILS_FOR_NODE,
          Fault.START_HANGS,
          Fault.HEALTH_CHECK_FAILS,
          Fault.HEALTH_CHECK_HANGS,
          Fault.HOOK_DRAINS,
          Fault.FEATURE_QUERY_FAILS,
          Fault.FEATURE_QUERY_HANGS,
          Fault.FEATURE_HELPER_FAILS,
          Fault.FEATURE_HELPER_HANGS,
          Fault.FEATURE_HELPER_LIES);

  private record StepRun(Attempt attempt, StepId step) {}

  private final World world;
  private final Map<StepRun, List<ExitStatus>> exits = new HashMap<>();
  private final Map<StepRun, List<ExitStatus>> aborts = new HashMap<>();
  private final Set<StepRun> failedStarts = new HashSet<>();
  private final Set<StepRun> lost = new HashSet<>();
  private final Set<StepRun> killed = new HashSet<>();

  private final Set<Attempt> failedPrologs = new HashSet<>();

  /** Attempts whose function was still running when its closing host's grace was over. */
  private final Set<Attempt> outlastedTheirHosts = new HashSet<>();

  /** The feature that each node's helper is applying. */
  private final Map<String, String> applying = new HashMap<>();

  /** The features whose helper died with a node's agent, and has not been called there since. */
  private final Set<Map.Entry<String, String>> cutOff = new HashSet<>();

  /** Jobs that were given up when a node lacked a feature whose helper had died with its agent. */
  private final Set<JobId> leftWithoutFeature = new HashSet<>();

  /** How many restarts of each job only a preemption or a deploy would explain. */
  private final Map<JobId, Integer> unaskedRestarts = new LinkedHashMap<>();

  /** Jobs whose requeueing or end only a preemption would explain. */
  private final Set<JobId> displaced = new LinkedHashSet<>();

  VerdictsAreTrue(World world) {
    this.world = world;
  }

  static boolean nodesMayHaveFailed(World world, JobId job) {
    return !world.harmed.isEmpty()
        || world.lostLaunches.contains(job)
        || !world.orphaned.isEmpty()
        || NODE_FAULTS.stream().anyMatch(world::struck);
  }

  @Override
  public void observe(Observation seen) {
    followHelper(seen);
    if (seen.kind() == Observation.Kind.TASK_EXITED) {
      exits
          .computeIfAbsent(run(seen), run -> new ArrayList<>())
          .add(seen.exitStatus().orElseThrow());
    } else if (seen.kind() == Observation.Kind.TASK_ABORTED) {
      aborts
          .computeIfAbsent(run(seen), run -> new ArrayList<>())
          .add(seen.exitStatus().orElseThrow());
    } else if (seen.kind() == Observation.Kind.STATUS_LOST) {
      lost.add(run(seen));
    } else if (seen.kind() == Observation.Kind.LAUNCH_LOST) {
      world.lostLaunches.add(Attempt.of(seen).job());
    } else if (seen.kind() == Observation.Kind.START_FAILED) {
      failedStarts.add(run(seen));
    } else if (seen.signal().equals(Optional.of(Signal.KILL))) {
      killed.add(run(seen));
      if (outlastsItsHost(seen)) {
        outlastedTheirHosts.add(Attempt.of(seen));
      }
    } else if (seen.hook().map(HookRequest::point).equals(Optional.of(HookPoint.PROLOG))
        && seen.kind() != Observation.Kind.HOOK_STARTED
        && seen.kind() != Observation.Kind.HOOK_SUCCEEDED) {
      failedPrologs.add(Attempt.of(seen));
    }
  }

  private void followHelper(Observation seen) {
    String node = seen.machine();
    if (seen.call().equals(Optional.of(Observation.Call.APPLY_FEATURE))) {
      applying.remove(node);
      if (seen.kind() == Observation.Kind.CALL_STARTED) {
        applying.put(node, seen.feature().orElseThrow());
        cutOff.remove(Map.entry(node, seen.feature().orElseThrow()));
      }
    } else if (seen.kind() == Observation.Kind.AGENT_LEFT && applying.containsKey(node)) {
      cutOff.add(Map.entry(node, applying.remove(node)));
    } else if (seen.kind() == Observation.Kind.POWERED_OFF) {
      applying.remove(node);
    }
  }

  /** A node that is resumed after its change was interrupted is still without the feature. */
  private boolean blamesCutOffHelper(String message) {
    return cutOff.stream()
        .anyMatch(
            cut ->
                message.matches(
                    "on %s, after the change it lacks (\\S+,)?%s,.*"
                        .formatted(Pattern.quote(cut.getKey()), Pattern.quote(cut.getValue()))));
  }

  private boolean outlastsItsHost(Observation kill) {
    Duration graceEnd = world.closingHosts.get(kill.machine());
    return graceEnd != null
        && kill.time().compareTo(graceEnd) >= 0
        && kill.step().orElseThrow().spec().program().kind() == Program.Kind.FUNCTION
        && !exits.containsKey(run(kill));
  }

  @Override
  public void onEvent(Event event) {
    if (event.type() == Event.Type.NODE_DOWN
        && !world.harmed.contains(event.node().orElseThrow())) {
      world.violation(
          event.node().orElseThrow() + " was set down, though nothing was wrong with it");
    } else if (event.type() == Event.Type.NODE_DRAINED && event.message().contains("keeper died")) {
      world.violation(event.node().orElseThrow() + " was drained, since " + event.message());
    } else if (event.type() == Event.Type.JOB_STATE && blamesCutOffHelper(event.message())) {
      leftWithoutFeature.add(event.job().orElseThrow());
    }
  }

  @Override
  public void inspect(JobInfo job) {
    Attempt attempt = new Attempt(job.id(), job.restarts());
    job.steps().stream()
        .filter(
            step ->
                step.state().isEnded()
                    && job.state() != JobState.PENDING
                    && job.startTime().isPresent())
        .forEach(step -> check(attempt, step));
    if (job.restarts() > job.retries()
        && !world.requeued.contains(job.id())
        && !nodesMayHaveFailed(world, job.id())) {
      unaskedRestarts.merge(job.id(), job.restarts() - job.retries(), Math::max);
    }
    if (!job.state().isEnded() || job.array().isPresent()) {
      return;
    }
    if (job.state() == JobState.PREEMPTED) {
      displaced.add(job.id());
    } else if (!hasCause(job, attempt)) {
      world.violation(attempt + " ended " + job.state() + " without cause");
    }
    if (job.state() != JobState.COMPLETED && job.reason().isEmpty()) {
      world.violation(attempt + " ended " + job.state() + " and gives no reason");
    }
  }

  @Override
  public void atEnd() {
    unaskedRestarts.forEach(
        (job, restarts) -> {
          if (restarts > world.deploys.misplacements(job)) {
            displaced.add(job);
          }
        });
    displaced.stream()
        .filter(job -> !world.chronicle.mayHaveBeenPreempted(job))
        .forEach(job -> world.violation("job " + job + " was requeued or displaced without cause"));
  }

  private boolean hasCause(JobInfo job, Attempt attempt) {
    List<ExitStatus> batch =
        exits.getOrDefault(new StepRun(attempt, StepId.batch(job.id())), List.of());
    // Whether it was right to say so is for other invariants.
    boolean interrupted =
        job.nodes().stream().anyMatch(world.orphaned::contains)
            && job.reason().orElse("").contains(" when the agent restarted");
    return switch (job.state()) {
      case COMPLETED -> job.spec().isAllocation() || batch.equals(List.of(ExitStatus.SUCCESS));
      case CANCELLED ->
          world.cancelled.contains(job.id())
              || world.lapsingLeases.containsKey(job.id())
              || outlastedItsReservation(job)
              || job.reason().orElse("").startsWith(NothingStartsEarly.NEVER);
      case BOOT_FAIL ->
          interrupted
              || leftWithoutFeature.contains(job.id())
              || job.nodes().stream().anyMatch(world.harmed::contains)
              || NODE_FAULTS.stream().anyMatch(world::struck);
      case OUT_OF_MEMORY -> world.greedy.contains(job.id());
      case TIMEOUT ->
          world
                  .updates
                  .limitsOnNodes(job.id(), decidedAt(job))
                  .anyMatch(limit -> lasted(job, limit))
              || outlastedItsReservation(job);
      case NODE_FAIL ->
          interrupted
              || job.nodes().stream().anyMatch(world.harmed::contains)
              || outlastedTheirHosts.contains(attempt)
              || world.lostLaunches.contains(job.id())
              || world.struck(Fault.START_FAILS_FOR_NODE)
              || world.struck(Fault.START_HANGS);
      case FAILED ->
          interrupted
              || lost.contains(new StepRun(attempt, StepId.batch(job.id())))
              || failedPrologs.contains(attempt)
              || wasKilledOffTheRecord(job, batch)
              || (world.config.keepHungHooks() && world.struck(Fault.HOOK_HANGS))
              || world.signalled.contains(job.id())
              || failedStarts.contains(new StepRun(attempt, StepId.batch(job.id())))
              || batch.stream().anyMatch(status -> status.code() != 0 || isWarning(job, status));
      default -> false;
    };
  }

  /** An agent that goes while its store fails cannot tell the next why it killed its tasks. */
  private boolean wasKilledOffTheRecord(JobInfo job, List<ExitStatus> batch) {
    String node = job.nodes().get(0);
    boolean byShutdown =
        batch.equals(List.of(ExitStatus.signalled(Signal.KILL))) && world.shutDown.contains(node);
    boolean atItsLimit =
        world
                .updates
                .specsEver(job.id())
                .flatMap(spec -> spec.timeLimit().stream())
                .anyMatch(limit -> lasted(job, limit))
            && Stream.of(Signal.TERM, Signal.KILL)
                .anyMatch(signal -> batch.equals(List.of(ExitStatus.signalled(signal))));
    return (byShutdown || atItsLimit)
        && world.brokenStores.contains(node)
        && world.orphaned.contains(node);
  }

  private static boolean isWarning(JobInfo job, ExitStatus status) {
    return job.spec()
        .warning()
        .filter(
            warning ->
                warning.forBatchStep() && status.equals(ExitStatus.signalled(warning.signal())))
        .isPresent();
  }

  private boolean outlastedItsReservation(JobInfo job) {
    return job.spec()
        .reservation()
        .map(world.rulebook.reservations::get)
        .filter(
            own ->
                world.rulebook.cancelled.contains(own.name())
                    || world.struck(Fault.WALL_CLOCK_JUMP)
                    || !job.endTime().orElseThrow().isBefore(own.end()))
        .isPresent();
  }

  /** The cursor at which an ended job's verdict was fixed, or the largest if that may be missed. */
  private long decidedAt(JobInfo job) {
    return world.chronicle.states(job.id()).stream()
        .filter(event -> Chronicle.state(event) == JobState.COMPLETING)
        .map(Event::cursor)
        .reduce((earlier, later) -> later)
        .filter(cursor -> !world.chronicle.missedBetween(cursor, Long.MAX_VALUE))
        .orElse(Long.MAX_VALUE);
  }

  private boolean lasted(JobInfo job, Duration limit) {
    return world.struck(Fault.WALL_CLOCK_JUMP)
        || !job.endTime().orElseThrow().isBefore(job.startTime().orElseThrow().plus(limit));
  }

  private void check(Attempt attempt, StepInfo step) {
    if (step.id().isExtern()) {
      return;
    }
    StepRun run = new StepRun(attempt, step.id());
    List<ExitStatus> real = exits.getOrDefault(run, List.of());
    long tasks = step.tasksPerNode().stream().mapToInt(Integer::intValue).sum();
    long counted = step.usage().userCpu().dividedBy(Plugins.USAGE.userCpu());
    if (counted > real.size()) {
      world.violation(
          "step "
              + step.id()
              + " counts "
              + counted
              + " tasks, but "
              + real.size()
              + " have exited");
    }
    if (step.state() == StepState.COMPLETED
        && (counted != tasks || !real.stream().allMatch(ExitStatus::succeeded))) {
      world.violation(
          "step "
              + step.id()
              + " is COMPLETED with "
              + counted
              + " of "
              + tasks
              + " tasks counted, which ended with "
              + real);
    }
    // Tasks that survive SIGKILL, or get it before they have started, are said to have died of it.
    boolean mayBeWrittenOff = killed.contains(run) || world.signalled.contains(attempt.job());
    Predicate<ExitStatus> isTrue =
        status ->
            real.contains(status)
                || aborts.getOrDefault(run, List.of()).contains(status)
                || (mayBeWrittenOff && status.equals(ExitStatus.signalled(Signal.KILL)))
                || (lost.contains(run) && status.equals(ExitStatus.exited(1)))
                || (failedStarts.contains(run) && status.equals(ExitStatus.exited(126)));
    if (!step.exitStatus().map(isTrue::test).orElse(true)) {
      world.violation(
          "step "
              + step.id()
              + " shows "
              + step.exitStatus().get()
              + ", but its tasks ended with "
              + real);
    }
  }

  private static StepRun run(Observation seen) {
    return new StepRun(Attempt.of(seen), seen.step().orElseThrow().id());
  }
}
