package dev.muster.core.node;

import dev.muster.api.ReturnToService;

/** Why a node is DOWN, which decides whether it may come back by itself. */
record Outage(Cause cause, String reason) {
  enum Cause {
    ADMINISTRATOR,
    NEVER_SEEN,
    SILENT,
    /** Its agent stopped in good order. */
    STOPPED,
    REBOOTED
  }

  boolean endsWhenHeard(ReturnToService policy, boolean newAgent) {
    return switch (cause) {
      case ADMINISTRATOR -> false;
      case NEVER_SEEN -> true;
      case STOPPED -> newAgent;
      case SILENT -> policy != ReturnToService.NEVER;
      case REBOOTED -> policy == ReturnToService.ALWAYS;
    };
  }
}
