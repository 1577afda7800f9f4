package dev.muster.sim.faults;

import dev.muster.api.JobId;
import dev.muster.api.spi.JobContext;
import dev.muster.sim.Observation;

/** One attempt of a job. */
record Attempt(JobId job, int restarts) {
  static Attempt of(Observation seen) {
    JobContext job = seen.job().orElseThrow();
    return new Attempt(job.id(), job.restarts());
  }

  @Override
  public String toString() {
    return "job " + job + " attempt " + restarts;
  }
}
