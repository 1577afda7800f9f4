package dev.muster.core.controller.node;

/** Carries out what {@link RebootTransitions} decides. */
record RebootEffects(Node node) {
  void note(String message) {
    node.note(message);
  }

  void hold(Holds.Owner owner, String reason) {
    node.holds.place(owner, reason, false);
  }

  /** Lifts the hold of a reboot that was to happen as soon as possible. */
  void undrain() {
    node.holds.lift(Holds.REBOOT_ASAP);
  }

  void liftHoldsAsOnResume() {
    node.holds.resume();
  }

  /** Asks for a heartbeat, since the pulse that answers it carries the change. */
  void insist() {
    node.lifecycle.probes.insist(node);
  }

  void forgetKnock() {
    node.session.knocking = false;
  }

  void withdrawn() {
    node.features.changeWithdrawn();
    note("no job waits for its change any more");
    insist();
  }

  void advanceNode() {
    node.advance();
  }

  void nodeRebooting() {
    node.raise((state, in) -> NodeTransitions.rebooting(in));
  }

  void nodeBooted(boolean resumes) {
    node.raise((state, in) -> NodeTransitions.booted(state, resumes, in));
  }

  void nodeStarts(String cause) {
    node.raise((state, in) -> NodeTransitions.start(cause, in));
  }

  void nodeDown(Outage outage) {
    node.lifecycle.down(node, outage);
  }
}
