package dev.muster.examples;

import dev.muster.api.spi.Policy;
import dev.muster.api.spi.QueuedJob;
import java.time.Duration;

/** A policy that starts the job with the shortest time limit first. */
public record ShortestFirst(boolean backfills) implements Policy {
  @Override
  public String name() {
    return "shortest";
  }

  @Override
  public double rank(QueuedJob job) {
    return -job.timeLimit().map(Duration::toSeconds).orElse(Long.MAX_VALUE);
  }
}
