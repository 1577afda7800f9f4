package dev.muster.api.spi;

import dev.muster.api.JobSpec;

/** A job that asks to be let in. Immutable. Only Muster implements it, so methods may be added. */
public interface AdmissionRequest {
  /** A request for this job, for a test, or a host that asks an {@link Admission} itself. */
  static AdmissionRequest of(JobSpec spec) {
    return new SubmittedJob(spec);
  }

  /** What was submitted. */
  JobSpec spec();

  /** This request with an amended job, for an admission that passes it on to another. */
  AdmissionRequest withSpec(JobSpec amended);
}
