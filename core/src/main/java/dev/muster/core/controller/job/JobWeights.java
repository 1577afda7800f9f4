package dev.muster.core.controller.job;

import static java.util.Objects.requireNonNull;

import com.google.common.primitives.Ints;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.core.controller.count.MemoryBudget;
import dev.muster.core.controller.count.MemoryBudget.Use;
import dev.muster.core.controller.count.PartRef;
import dev.muster.core.controller.count.Weights;
import java.util.List;

/** Charges each job that the controller remembers to its {@link MemoryBudget}. */
final class JobWeights {
  private final Jobs jobs;
  private final MemoryBudget budget;

  JobWeights(Jobs jobs, MemoryBudget budget) {
    this.jobs = jobs;
    this.budget = budget;
  }

  /** Refuses to make a job of this spec pending, unless there is room for it. */
  void checkRoom(JobSpec spec) {
    budget.checkRoomForJob(Weights.JOB + Weights.of(spec) + jobs.parts.addedWeight(spec));
  }

  static int weigh(JobSpec spec) {
    return Ints.saturatedCast(Weights.of(spec));
  }

  void add(JobMachine job) {
    jobs.parts.move(job.spec(), null, Use.WAITING);
    addWithoutParts(job);
  }

  void addWithoutParts(JobMachine job) {
    job.chargedFor = Use.WAITING;
    update(job);
  }

  /** Does nothing for the stand-in of an array's task, which is not kept. */
  void update(JobMachine job) {
    if (job.chargedFor == null) {
      return;
    }
    Use use = useOf(job);
    long weight =
        Weights.JOB
            + (long) job.specWeight
            - (job.settings == null ? 0 : job.settings.saving)
            + (job.stowed == null ? 0 : weighStowed(job.stowed, use))
            + (job.isUpdated() ? weighUpdates(job) : 0)
            + (job.history == null ? 0 : job.history.weight())
            + (job.attempt == null ? 0 : job.attempt.weight());
    boolean wasFull = !budget.hasRoomToStart();
    boolean wasCrowded = budget.hasTooManyRequeued();
    budget.add(job.chargedFor, -job.charged);
    budget.add(use, weight);
    if (use != job.chargedFor) {
      jobs.parts.move(job.spec(), job.chargedFor, use);
    }
    job.chargedFor = use;
    job.charged = weight;
    if ((wasFull && budget.hasRoomToStart()) || (wasCrowded && !budget.hasTooManyRequeued())) {
      jobs.queue.wantPass();
    }
  }

  /** Once it has nodes, its parts are on their way. */
  private static long weighStowed(List<PartRef> parts, Use use) {
    return (long) Weights.PART_REF * parts.size()
        + (use == Use.RUNNING ? PartRef.weightOf(parts) : 0);
  }

  private static Use useOf(JobMachine job) {
    if (job.isEnded()) {
      return Use.ENDED;
    } else if (job.tasks == null && job.jobState() != JobState.PENDING) {
      return Use.RUNNING;
    }
    return job.entry.wasRequeued() ? Use.REQUEUED : Use.WAITING;
  }

  /** The spec in force shares all but its settings, texts and dependency with the submitted one. */
  private static long weighUpdates(JobMachine job) {
    boolean own = job.conditions != null || job.siblings == null;
    return Weights.SHARE * (1L + (own ? job.spec().dependency().conditions().size() : 0))
        + Weights.ofTexts(requireNonNull(job.changes()));
  }

  void remove(JobMachine job) {
    if (job.chargedFor != null) {
      budget.add(job.chargedFor, -job.charged);
      jobs.parts.move(job.spec(), job.chargedFor, null);
      job.chargedFor = null;
    }
  }
}
