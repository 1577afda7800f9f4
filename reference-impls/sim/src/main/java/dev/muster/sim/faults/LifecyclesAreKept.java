package dev.muster.sim.faults;

import dev.muster.api.Event;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobState;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepState;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** Events have no gaps, states follow each other as they should, and steps lie within their job. */
final class LifecyclesAreKept implements Invariant {
  private static final String NEW = "new";
  private static final String ENDED = "ended";
  private static final Map<String, Set<String>> JOB_TRANSITIONS =
      Map.of(
          NEW,
          Set.of("PENDING"),
          "PENDING",
          Set.of("CONFIGURING", "RUNNING", ENDED),
          "CONFIGURING",
          Set.of("RUNNING", "COMPLETING"),
          "RUNNING",
          Set.of("COMPLETING"),
          "COMPLETING",
          Set.of("PENDING", ENDED));
  private static final Map<String, Set<String>> STEP_TRANSITIONS =
      Map.of(
          NEW,
          Set.of("PENDING", "RUNNING"),
          "PENDING",
          Set.of("RUNNING", ENDED),
          "RUNNING",
          Set.of("COMPLETING", ENDED),
          "COMPLETING",
          Set.of(ENDED));

  private final World world;
  private final Map<JobId, String> jobs = new HashMap<>();
  private final Map<JobId, Map<StepId, String>> steps = new HashMap<>();
  private long cursor;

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
      default -> world.tally.count("event " + event.type());
    }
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
    String before = Objects.requireNonNullElse(jobs.put(job, state.name()), NEW);
    if (state == JobState.PENDING
        && !JOB_TRANSITIONS.containsKey(before)
        && world.requeued.contains(job)) {
      world.tally.count("job " + before + " -> PENDING"); // Only a request revives an ended job.
      return;
    }
    check("job", job, JOB_TRANSITIONS, before, state.name(), state.isEnded());
    if (state.isEnded() || state == JobState.PENDING) {
      Objects.requireNonNullElse(steps.remove(job), Map.<StepId, String>of())
          .forEach(
              (step, last) -> {
                if (!StepState.valueOf(last).isEnded()) {
                  world.violation(
                      "step " + step + " is still " + last + " when its job is " + state);
                }
              });
    }
  }

  private void stepEntered(StepId step, StepState state) {
    String job = jobs.getOrDefault(step.job(), NEW);
    if (!job.equals("RUNNING")
        && !job.equals("CONFIGURING")
        && !(job.equals("COMPLETING") && state != StepState.RUNNING)) {
      world.violation("step " + step + " became " + state + " while its job was " + job);
    }
    String before =
        steps.computeIfAbsent(step.job(), id -> new LinkedHashMap<>()).put(step, state.name());
    check(
        "step",
        step,
        STEP_TRANSITIONS,
        Objects.requireNonNullElse(before, NEW),
        state.name(),
        state.isEnded());
  }

  private void check(
      String kind,
      Object id,
      Map<String, Set<String>> legal,
      String from,
      String to,
      boolean ended) {
    world.tally.count(kind + " " + from + " -> " + to);
    if (!legal.getOrDefault(from, Set.of()).contains(ended ? ENDED : to)) {
      world.violation(kind + " " + id + " went from " + from + " to " + to);
    }
  }
}
