package dev.muster.sim.faults;

import static java.time.Duration.ofSeconds;

import dev.muster.api.JobInfo;
import dev.muster.api.JobState;
import java.time.Duration;

/** A job whose client has vanished is ended when its lease runs out, pending or not. */
final class LeasesRunOut implements Invariant {
  private static final Duration SLACK = ofSeconds(1);

  private final World world;

  LeasesRunOut(World world) {
    this.world = world;
  }

  @Override
  public void inspect(JobInfo job) {
    Duration due = world.lapsingLeases.get(job.id());
    if (due != null
        && world.now().compareTo(due.plus(SLACK)) > 0
        && (world.isUndisturbed() || !world.controllerWasEverAway())
        && !job.state().isEnded()
        && job.state() != JobState.COMPLETING) {
      world.violation(
          "job " + job.id() + " is " + job.state() + ", but its lease ran out at " + due);
    }
  }
}
