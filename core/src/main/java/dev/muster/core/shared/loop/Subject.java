package dev.muster.core.shared.loop;

import dev.muster.api.JobId;
import java.util.Optional;

/** The job or node that a machine is dealing with, and that a fault is laid to. */
public record Subject(Optional<JobId> job, Optional<String> node) {
  public static final Subject NONE = new Subject(Optional.empty(), Optional.empty());

  public static Subject of(JobId job) {
    return new Subject(Optional.of(job), Optional.empty());
  }

  public static Subject ofNode(String node) {
    return new Subject(Optional.empty(), Optional.of(node));
  }
}
