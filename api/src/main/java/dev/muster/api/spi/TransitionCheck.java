package dev.muster.api.spi;

import dev.muster.api.JobId;
import java.util.Optional;

/**
 * The host's own assertion on each transition of a job, a step or a node. It can stop a machine
 * before something that must never happen is stored or ordered, and it can rehearse a fault.
 *
 * <p><b>Threading.</b> Called on the loop, before each effect of a transition and after the last.
 * It must be quick, and must not block. <b>Failure.</b> Unlike any other plugin's, what it throws
 * counts as a {@linkplain MachineFault fault of the machine}. After a restart the same transition
 * may be shown again.
 */
public interface TransitionCheck {
  /** Returns if the machine may go on. */
  void check(Progress transition);

  /** How far a transition has come. Only Muster implements it, so methods may be added. */
  interface Progress {
    /** The job that it belongs to, if any. */
    Optional<JobId> job();

    /** The node that it belongs to, for a controller's transition of a node. */
    Optional<String> node();

    /** The state that is left. Its name is for people, and may change with any version. */
    String from();

    /** The state that is entered, named likewise. */
    String to();

    /** How many of its effects have been carried out. */
    int effectsDone();
  }
}
