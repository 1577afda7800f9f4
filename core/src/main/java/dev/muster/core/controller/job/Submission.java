package dev.muster.core.controller.job;

import dev.muster.api.JobSpec;
import java.time.Instant;

/**
 * A job as it was submitted.
 *
 * @param cursor that of the event of its submission; 0 for an array's task, which has none
 */
record Submission(JobSpec spec, Instant time, long cursor) {}
