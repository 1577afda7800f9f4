package dev.muster.core.controller.job;

import dev.muster.api.HostList;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Usage;
import dev.muster.core.controller.job.JobStatus.Running;
import dev.muster.core.controller.step.LaunchedStep;
import dev.muster.core.shared.loop.Milestone;
import dev.muster.core.shared.protocol.Footprint;
import dev.muster.core.shared.protocol.JobOutline;
import dev.muster.core.shared.session.MadeUpKeys;
import dev.muster.core.shared.view.JobView;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * All that the view of a job's first start is made from. Few callers ever ask for that view, and
 * every job would have to keep it.
 */
record JobStart(
    JobSpec spec, Instant submitTime, JobOutline outline, HostList hosts, LaunchedStep batch)
    implements Milestone.Later<JobInfo> {
  /** Null if there is more to tell than that the job's batch step has been launched. */
  static @Nullable JobStart of(JobMachine job) {
    Attempt attempt = job.attempt;
    if (attempt == null
        || !(job.state() instanceof Running)
        || job.state().restarts().count() > 0) {
      return null;
    }
    LaunchedStep batch = attempt.steps.onlyBatchStep();
    return batch == null
        ? null
        : new JobStart(job.spec(), job.submitTime(), attempt.outline(), attempt.hosts, batch);
  }

  @Override
  public JobInfo make() {
    Footprint held = outline.footprint();
    return new JobView(
        outline.id(),
        MadeUpKeys.hide(spec),
        JobState.RUNNING,
        /* reason= */ Optional.empty(),
        /* exitStatus= */ Optional.empty(),
        /* restarts= */ 0,
        /* held= */ false,
        hosts,
        Footprint.listOf(held.cpus()),
        outline.spec().partitions().stream().findFirst(),
        held.resourcesInAll(),
        /* array= */ Optional.empty(),
        submitTime,
        outline.startTime(),
        /* endTime= */ Optional.empty(),
        List.of(batch.view()),
        /* retries= */ 0,
        /* earlierAttempts= */ List.of(),
        /* progress= */ Optional.empty(),
        /* standing= */ Optional.empty(),
        /* releasedNodes= */ HostList.empty(),
        Footprint.listOf(held.memoryMb()),
        Usage.NONE);
  }
}
