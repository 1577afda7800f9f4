package dev.muster.core.controller.node;

import dev.muster.api.RebootSpec;
import org.jspecify.annotations.Nullable;

/** An administrator's reboot, from the request until the new boot is seen. */
final class RebootRequest {
  final RebootSpec spec;
  final long since;

  /** Whether the node was ever told. If it then fell silent, it is told again when it is heard. */
  boolean issued;

  /** The administrator's outage that the node returns to afterwards, if any. */
  @Nullable Outage outageAfter;

  /** Whether it resumes the node. Setting the node down later takes that back. */
  boolean resumes;

  RebootRequest(RebootSpec spec, long since) {
    this.resumes = spec.nextState() == RebootSpec.NextState.RESUME;
    this.spec = spec;
    this.since = since;
  }
}
