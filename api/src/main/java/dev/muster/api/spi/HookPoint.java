package dev.muster.api.spi;

/** The moments at which a node, or the controller, runs a {@link Hook}. More may be added. */
public enum HookPoint {
  /** Before a job's first task on the node. A failure drains the node and requeues the job. */
  PROLOG,
  /**
   * After a job's tasks are gone, if and only if its prolog phase began here. The prolog may have
   * failed. Failing drains.
   */
  EPILOG,
  /** Once for each step whose processes survive SIGKILL. A failure is only logged. */
  UNKILLABLE,
  /**
   * When the agent starts, before the node takes work, and then at {@link
   * dev.muster.api.ClusterConfig#healthCheckInterval()}. A failure places a hold, which the next
   * success lifts.
   */
  HEALTH_CHECK,
  /**
   * Reboots the machine, with no other work running. Muster has no other way to do so: a node
   * without this hook is never rebooted. A failure drains the node.
   */
  REBOOT,
  /**
   * On the controller, once a job has its nodes and before any of them hears of it. A failure
   * requeues the job, and drains no node.
   */
  CONTROLLER_PROLOG,
  /**
   * On the controller, after an attempt's last node is released and before the job ends or is
   * queued again. A failure is only recorded.
   */
  CONTROLLER_EPILOG;

  /** Whether it is the controller that runs this hook. */
  public boolean isOnController() {
    return this == CONTROLLER_PROLOG || this == CONTROLLER_EPILOG;
  }
}
