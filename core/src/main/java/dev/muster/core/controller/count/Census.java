package dev.muster.core.controller.count;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.EnumMultiset;
import com.google.common.collect.Maps;
import com.google.common.collect.Multiset;
import dev.muster.api.JobState;
import dev.muster.api.NodeHold;
import dev.muster.api.NodePhase;
import dev.muster.api.StepState;
import dev.muster.core.shared.view.Histogram;
import java.util.EnumSet;
import java.util.Map;

/** What a controller counts as it goes. */
public final class Census {
  /** This leaves out arrays, and the waiting tasks that are not yet jobs of their own. */
  public final StateCounts<JobState> jobs = new StateCounts<>(JobState.class);

  public final StateCounts<StepState> steps = new StateCounts<>(StepState.class);
  public final Histogram queueWait = new Histogram();
  public final Multiset<NodeHold.Cause> drains = EnumMultiset.create(NodeHold.Cause.class);

  private final Map<NodePhase, Histogram> phases =
      Maps.toMap(EnumSet.allOf(NodePhase.class), phase -> new Histogram());

  /** A job has moved on. One that is requeued after its end still counts among the ended. */
  public void jobMoved(JobState from, JobState to, long stayedNanos) {
    if (from.isEnded()) {
      jobs.add(to, 1);
      return;
    }
    jobs.move(from, to, stayedNanos);
    if (from == JobState.PENDING && !to.isEnded()) {
      queueWait.add(stayedNanos);
    }
  }

  public Histogram stays(NodePhase phase) {
    return requireNonNull(phases.get(phase));
  }
}
