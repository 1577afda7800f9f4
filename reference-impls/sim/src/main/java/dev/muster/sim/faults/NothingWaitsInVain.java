package dev.muster.sim.faults;

import static java.time.Duration.ofSeconds;

import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobState;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/** A job is not left pending while the controller can name nothing that is in its way. */
final class NothingWaitsInVain implements Invariant {
  private static final Duration SLACK = ofSeconds(2);

  private record Waiting(JobId job, int restarts) {}

  private final World world;
  private final Map<Waiting, Duration> since = new HashMap<>();

  NothingWaitsInVain(World world) {
    this.world = world;
  }

  @Override
  public void inspect(JobInfo job) {
    Waiting waiting = new Waiting(job.id(), job.restarts());
    String reason = job.reason().orElse("");
    if (job.state() == JobState.PENDING && reason.isBlank()) {
      world.violation("job " + job.id() + " is pending and gives no reason");
    }
    if (job.state() != JobState.PENDING
        || !world.isUndisturbed()
        || !(reason.startsWith("there is room for it") || reason.startsWith("its time has come"))) {
      since.remove(waiting);
    } else if (since
            .computeIfAbsent(waiting, first -> world.now())
            .plus(SLACK)
            .compareTo(world.now())
        < 0) {
      world.violation("job " + job.id() + " is left pending, although " + reason);
    }
  }
}
