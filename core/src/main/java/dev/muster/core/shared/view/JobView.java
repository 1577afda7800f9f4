package dev.muster.core.shared.view;

import dev.muster.api.ArrayProgress;
import dev.muster.api.ExitStatus;
import dev.muster.api.HostList;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Resource;
import dev.muster.api.StepInfo;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** A snapshot of a job. */
public record JobView(
    JobId id,
    JobSpec spec,
    JobState state,
    Optional<String> reason,
    Optional<ExitStatus> exitStatus,
    int restarts,
    boolean held,
    HostList nodes,
    List<Integer> cpusPerNode,
    Optional<String> partition,
    List<Resource> resources,
    Optional<ArrayProgress> array,
    Instant submitTime,
    Optional<Instant> startTime,
    Optional<Instant> endTime,
    List<StepInfo> steps)
    implements JobInfo {
  /** Exactly the jobs that are over have an end time, whatever their state is called. */
  public JobView {
    state =
        state == JobState.UNRECOGNIZED && endTime.isPresent() ? JobState.UNRECOGNIZED_END : state;
  }

  public JobView with(JobSpec spec) {
    return with(spec, reason, steps);
  }

  JobView with(JobSpec spec, Optional<String> reason, List<StepInfo> steps) {
    return new JobView(
        id,
        spec,
        state,
        reason,
        exitStatus,
        restarts,
        held,
        nodes,
        cpusPerNode,
        partition,
        resources,
        array,
        submitTime,
        startTime,
        endTime,
        steps);
  }

  @Override
  public String toString() {
    return "Job " + id + " is " + state + reason.map(why -> ": " + why).orElse("");
  }
}
