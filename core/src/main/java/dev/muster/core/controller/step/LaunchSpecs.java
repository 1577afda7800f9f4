package dev.muster.core.controller.step;

import dev.muster.api.JobSpec;
import dev.muster.api.StepId;
import dev.muster.api.StepSpec;
import dev.muster.core.shared.protocol.JobOutline;
import dev.muster.core.shared.session.MadeUpKeys;
import org.jspecify.annotations.Nullable;

/**
 * Derives the specs in a job's launch. Like jobs that start in a row get the very same objects,
 * which the writer of orders then knows without encoding them.
 */
public final class LaunchSpecs {
  private @Nullable OfAttempt lastAttempt;
  private @Nullable OfBatch lastBatch;

  private record OfAttempt(JobSpec from, String partition, JobSpec spec) {}

  private record OfBatch(JobSpec from, boolean isRestarted, StepSpec spec, long weight) {}

  /** An attempt's spec names only the partition that it runs in, and no made-up key. */
  public JobSpec ofAttempt(String partition, JobSpec inForce) {
    JobSpec from = MadeUpKeys.hide(inForce);
    OfAttempt last = lastAttempt;
    if (last == null || !last.from.isCopyOf(from) || !last.partition.equals(partition)) {
      JobSpec spec =
          from.partitions().size() > 1 ? from.toBuilder().partitions(partition).build() : from;
      last = new OfAttempt(from, partition, spec);
      lastAttempt = last;
    }
    return last.spec;
  }

  /** The spec of the batch or the extern step, which nobody submits. */
  StepSpec implied(StepId id, JobOutline job) {
    if (!id.isBatch()) {
      return StepSpecs.implied(id, job);
    }
    boolean isRestarted = job.restarts() > 0;
    OfBatch last = lastBatch;
    if (last == null || !last.from.isCopyOf(job.spec()) || last.isRestarted != isRestarted) {
      StepSpec spec =
          last != null
                  && last.isRestarted == isRestarted
                  && differOnlyInProgram(last.from, job.spec())
              ? last.spec.withProgram(job.spec().program())
              : StepSpecs.implied(id, job);
      last = new OfBatch(job.spec(), isRestarted, spec, StepMachine.weigh(spec));
      lastBatch = last;
    }
    return last.spec;
  }

  /** As {@link StepMachine#weigh}, which is known already for the last batch step's spec. */
  @SuppressWarnings("ReferenceEquality") // It only saves weighing the same object again.
  long weigh(StepSpec spec) {
    return lastBatch != null && lastBatch.spec == spec ? lastBatch.weight : StepMachine.weigh(spec);
  }

  /** Some defaults depend on the kind of program, so that has to be the same. */
  private static boolean differOnlyInProgram(JobSpec one, JobSpec other) {
    return one.program().kind() == other.program().kind()
        && one.withProgram(other.program()).withoutKey().isCopyOf(other.withoutKey());
  }
}
