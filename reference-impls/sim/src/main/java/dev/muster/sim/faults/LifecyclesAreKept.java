package dev.muster.sim.faults;

import dev.muster.api.Event;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobState;
import dev.muster.api.NodePhase;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepState;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;

/** Events have no gaps, states follow each other as they should, and steps lie within their job. */
final class LifecyclesAreKept implements Invariant {
  private final World world;
  private final Map<JobId, JobState> jobs = new HashMap<>();
  private final Map<JobId, Map<StepId, StepState>> steps = new HashMap<>();
  private final Map<String, NodePhase> nodes = new HashMap<>();
  private long cursor;

  /** Whether a subject that is not known may have a past. */
  private boolean missedSome;

  LifecyclesAreKept(World world) {
    this.world = world;
  }

  @Override
  public void onEvent(Event event) {
    if (event.cursor() != ++cursor) {
      world.violation("event " + event.cursor() + " came in place of " + cursor);
    }
    switch (event.type()) {
      case JOB_STATE ->
          jobEntered(event.job().orElseThrow(), JobState.valueOf(event.state().orElseThrow()));
      case STEP_STATE ->
          stepEntered(event.step().orElseThrow(), StepState.valueOf(event.state().orElseThrow()));
      default ->
          event
              .state()
              .ifPresent(
                  phase -> nodeEntered(event.node().orElseThrow(), NodePhase.valueOf(phase)));
    }
  }

  @Override
  public void missedEvents(long upTo) {
    cursor = upTo;
    missedSome = true;
    jobs.clear();
    steps.clear();
    nodes.clear();
  }

  @Override
  public void inspect(JobInfo job) {
    if (world.struck(Fault.WALL_CLOCK_JUMP)
        || job.endTime().isEmpty()
        || job.startTime().isEmpty()) {
      return;
    }
    for (StepInfo step : job.steps()) {
      if (step.startTime().filter(job.startTime().get()::isAfter).isPresent()
          || step.endTime().filter(end -> !end.isAfter(job.endTime().get())).isEmpty()) {
        world.violation("step " + step.id() + " does not lie within its job");
      }
    }
  }

  private void jobEntered(JobId job, JobState state) {
    JobState before = jobs.put(job, state);
    if (before != null) {
      check(job, new Transition("job", before, state));
    }
    if (before == null
        ? state != JobState.PENDING && !missedSome
        : before.isEnded() && !world.requeued.contains(job)) {
      world.violation("job " + job + " became " + state + " out of nowhere");
    }
    if (state.isEnded() || state == JobState.PENDING) {
      Objects.requireNonNullElse(steps.remove(job), Map.<StepId, StepState>of())
          .forEach(
              (step, last) -> {
                if (!last.isEnded()) {
                  world.violation(
                      "step " + step + " is still " + last + " when its job is " + state);
                }
              });
    }
  }

  private void stepEntered(StepId step, StepState state) {
    JobState job = jobs.get(step.job());
    if (!(job == null && missedSome)
        && job != JobState.RUNNING
        && job != JobState.CONFIGURING
        && !(job == JobState.COMPLETING && state != StepState.RUNNING)) {
      world.violation("step " + step + " became " + state + " while its job was " + job);
    }
    StepState before =
        steps.computeIfAbsent(step.job(), id -> new LinkedHashMap<>()).put(step, state);
    if (before != null) {
      check(step, new Transition("step", before, state));
    } else if (!missedSome && state != StepState.PENDING && state != StepState.RUNNING) {
      world.violation("step " + step + " began as " + state);
    }
  }

  private void nodeEntered(String node, NodePhase phase) {
    NodePhase before = nodes.put(node, phase);
    if (before != null && before != NodePhase.RETIRED) {
      check(node, new Transition("node", before, phase));
    }
  }

  private void check(Object subject, Transition transition) {
    world.tally.count(transition);
    if (!Transition.DECLARED.contains(transition)) {
      world.violation(subject + " made the undeclared transition " + transition);
    }
  }
}
