package dev.muster.core.controller.policy;

import dev.muster.api.spi.Policy;
import dev.muster.api.spi.QueuedJob;

/** Takes jobs in order of priority, which with no weights is first come, first served. */
public record ByPriority(String name, boolean backfills) implements Policy {
  public static final Policy FCFS = new ByPriority("fcfs", false);
  public static final Policy EASY = new ByPriority("easy", true);

  @Override
  public double rank(QueuedJob job) {
    return job.priority();
  }
}
