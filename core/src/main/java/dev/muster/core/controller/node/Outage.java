package dev.muster.core.controller.node;

import dev.muster.api.ReturnToService;
import dev.muster.core.shared.loop.Text;

/** Why a node is DOWN, which decides whether it may come back by itself. */
record Outage(Cause cause, String reason) {
  enum Cause {
    ADMINISTRATOR,
    NEVER_SEEN,
    SILENT,
    /** Its agent stopped in good order. */
    STOPPED,
    /** Its agent's store has failed for too long. */
    STORE,
    REBOOTED,
    /** A reboot or power-up that was asked for did not bring it back in time. */
    NOT_BOOTED
  }

  static Outage ofStore(Node node) {
    return new Outage(
        Cause.STORE, "its agent's store fails: " + Text.line(node.session.storeFailure));
  }

  boolean endsWith(Report report, ReturnToService policy) {
    return !(cause == Cause.STORE && report.storeFails())
        && endsWhenHeard(policy, report.sender().isNewAgent(), report.expectedBoot());
  }

  /** {@code expectedBoot}: it has a new boot id, and that was asked for. */
  boolean endsWhenHeard(ReturnToService policy, boolean newAgent, boolean expectedBoot) {
    return switch (cause) {
      case ADMINISTRATOR -> false;
      case NEVER_SEEN, STORE -> true;
      case STOPPED -> newAgent;
      case SILENT -> expectedBoot || policy != ReturnToService.NEVER;
      case REBOOTED, NOT_BOOTED -> expectedBoot || policy == ReturnToService.ALWAYS;
    };
  }

  /** The fault that it is to the node's jobs. */
  String describe(Node node) {
    return node.name() + " is down: " + reason;
  }
}
