package dev.muster.core.controller.job;

import dev.muster.api.ClusterConfig;
import dev.muster.api.JobSpec;
import java.time.Instant;

/**
 * What a job's transition knows besides the state and the event.
 *
 * @param time the date and time, never before any that the job has recorded
 */
record Situation(long now, Instant time, Terms terms, boolean isArray, ClusterConfig config) {
  JobSpec spec() {
    return terms.spec();
  }
}
