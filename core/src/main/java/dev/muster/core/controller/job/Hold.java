package dev.muster.core.controller.job;

/**
 * What keeps a pending job from starting until it is released.
 *
 * @param ofAdministrator whether only an administrator can lift it. It then outlasts a
 *     cancellation, or the job's owner could get round it by a requeue
 */
record Hold(String reason, boolean ofAdministrator) {
  static final Hold OF_SUBMITTER = new Hold("held on request of its submitter", false);
  static final Hold OF_ADMISSION = new Hold("held on admission", true);

  /** Earlier versions did not store who placed a hold. */
  static final Hold OF_UNKNOWN = new Hold("held on request", true);

  /** The job's own program has asked for it, so its owner may lift it. */
  static Hold afterExit(int code) {
    return new Hold("held after it exited with code " + code + " (RequeueExitHold)", false);
  }

  static Hold by(Requester requester) {
    return new Hold(requester.asked("held"), requester.isAdministrator());
  }
}
