package dev.muster.core.controller.job;

import dev.muster.api.JobSpec;
import org.jspecify.annotations.Nullable;

/**
 * What can change about a job after its submission.
 *
 * @param spec the spec in force, from which the whole controller reads the time limit, priority,
 *     partitions, begin time, dependency and array throttle
 * @param hold null for none. An administrator's outlasts the job's end, and counts after a requeue
 */
record Terms(JobSpec spec, @Nullable Hold hold) {
  static Terms asSubmitted(JobSpec spec) {
    return new Terms(spec, spec.held() ? Hold.OF_SUBMITTER : null);
  }

  Terms with(@Nullable Hold next) {
    return new Terms(spec, next);
  }

  /** An administrator's hold takes the place of the owner's, and never the other way round. */
  Terms alsoWith(Hold more) {
    return hold == null || (more.ofAdministrator() && !hold.ofAdministrator()) ? with(more) : this;
  }

  boolean isHeldByAdministrator() {
    return hold != null && hold.ofAdministrator();
  }
}
