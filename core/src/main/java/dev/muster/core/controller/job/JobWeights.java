package dev.muster.core.controller.job;

import com.google.common.primitives.Ints;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.core.controller.count.MemoryBudget;
import dev.muster.core.controller.count.MemoryBudget.Use;
import dev.muster.core.controller.count.Weights;
import org.jspecify.annotations.Nullable;

/** Charges each job that the controller remembers to its {@link MemoryBudget}. */
final class JobWeights {
  private final Jobs jobs;
  private final MemoryBudget budget;
  private @Nullable JobSpec lastSubmitted;

  JobWeights(Jobs jobs, MemoryBudget budget) {
    this.jobs = jobs;
    this.budget = budget;
  }

  /**
   * Refuses a new job unless there is room for it, and returns the weight of its spec. A host that
   * submits one spec many times pays once, unless a restart would read a copy for each job.
   */
  int admit(JobSpec spec) {
    JobSpec last = lastSubmitted;
    boolean shared =
        last != null
            && !jobs.journal.isKept()
            && last.environment() == spec.environment()
            && last.program() == spec.program();
    int weight = shared ? 0 : weigh(spec);
    budget.checkRoomForJob(Weights.JOB + (long) weight);
    lastSubmitted = spec;
    return weight;
  }

  static int weigh(JobSpec spec) {
    return Ints.saturatedCast(Weights.of(spec));
  }

  void add(JobMachine job) {
    job.chargedFor = Use.WAITING;
    update(job);
  }

  /** Does nothing for the stand-in of an array's task, which is not kept. */
  void update(JobMachine job) {
    if (job.chargedFor == null) {
      return;
    }
    Use use =
        job.isEnded()
            ? Use.ENDED
            : job.jobState() == JobState.PENDING || job.tasks != null ? Use.WAITING : Use.RUNNING;
    long weight =
        Weights.JOB
            + (long) job.specWeight
            + (job.history == null ? 0 : job.history.weight())
            + (job.attempt == null ? 0 : job.attempt.weight());
    boolean wasFull = !budget.hasRoomToStart();
    budget.add(job.chargedFor, -job.charged);
    budget.add(use, weight);
    job.chargedFor = use;
    job.charged = weight;
    if (wasFull && budget.hasRoomToStart()) {
      jobs.queue.wantPass();
    }
  }

  void remove(JobMachine job) {
    if (job.chargedFor != null) {
      budget.add(job.chargedFor, -job.charged);
      job.chargedFor = null;
    }
  }
}
