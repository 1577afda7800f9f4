package dev.muster.core.controller.queue;

import dev.muster.api.JobId;

/** Counts an array's tasks that hold nodes. */
public final class Throttle {
  final JobId array;
  final int limit;
  int running;

  public Throttle(JobId array, int limit) {
    this.array = array;
    this.limit = limit;
  }
}
