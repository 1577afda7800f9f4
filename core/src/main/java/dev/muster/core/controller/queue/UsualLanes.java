package dev.muster.core.controller.queue;

import dev.muster.api.Program;
import dev.muster.core.shared.protocol.Need;
import java.util.List;

/** The lanes that the last job with some settings went to. The next is spared the search. */
public final class UsualLanes {
  private List<Lane> lanes = List.of();

  /** Returns no lanes unless they are in the queue, and suit what the settings do not tell. */
  List<Lane> of(Applicant job) {
    for (int i = 0; i < lanes.size(); i++) {
      Lane.Key key = lanes.get(i).key;
      if (lanes.get(i).jobs.isEmpty()
          || !key.labels().isEmpty()
          || key.association() != job.association()
          || key.throttle() != job.throttle()
          || key.requeued() != job.wasRequeued()
          || key.deferred() != job.wasDeferred()
          || (job.spec().program().kind() == Program.Kind.FUNCTION
              && !key.shape().key.need().equals(Need.of(job.spec())))) {
        return List.of();
      }
    }
    return lanes;
  }

  void set(List<Lane> latest) {
    lanes = latest;
  }
}
