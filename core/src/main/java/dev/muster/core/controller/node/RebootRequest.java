package dev.muster.core.controller.node;

import dev.muster.api.RebootSpec;
import dev.muster.core.shared.loop.Text;
import org.jspecify.annotations.Nullable;

/**
 * An administrator's reboot, from the request until the new boot is seen.
 *
 * @param issued whether the node was ever told. If it then fell silent, it is told again
 * @param resumes whether the reboot resumes the node. Setting the node down later takes that back
 * @param returnTo the administrator's outage that the node left in order to reboot, or null
 */
record RebootRequest(
    RebootSpec spec, long since, boolean issued, boolean resumes, @Nullable Outage returnTo) {
  RebootRequest(RebootSpec spec, long since) {
    this(spec, since, false, spec.nextState() == RebootSpec.NextState.RESUME, null);
  }

  String reason() {
    return Text.line(spec.reason());
  }

  boolean leavesNodeDown() {
    return spec.nextState() == RebootSpec.NextState.DOWN;
  }

  /** A fault during the reboot must not turn an administrator's outage into one that can end. */
  Outage outageFor(Outage fault) {
    return returnTo == null || fault.cause() == Outage.Cause.ADMINISTRATOR ? fault : returnTo;
  }
}
