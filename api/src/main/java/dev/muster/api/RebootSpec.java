package dev.muster.api;

import static java.util.Objects.requireNonNull;

/** An administrator's request to reboot nodes, each when it has no jobs. Immutable. */
public final class RebootSpec {
  private static final RebootSpec WHEN_IDLE =
      new RebootSpec(false, NextState.AS_BEFORE, "reboot requested");

  /** What a node does after its reboot. More choices may be added. */
  public enum NextState {
    /** It keeps its holds, and stays down if an administrator had set it down. */
    AS_BEFORE,
    /** It is resumed: the holds that it had before the boot are lifted. */
    RESUME,
    /** It stays DOWN until it is resumed. */
    DOWN
  }

  private final boolean asap;
  private final NextState nextState;
  private final String reason;

  private RebootSpec(boolean asap, NextState nextState, String reason) {
    this.asap = asap;
    this.nextState = nextState;
    this.reason = reason;
  }

  /** New jobs may still start on the node until it happens to be idle. */
  public static RebootSpec whenIdle() {
    return WHEN_IDLE;
  }

  /** The node is drained until the reboot is over. */
  public static RebootSpec asap() {
    return new RebootSpec(true, WHEN_IDLE.nextState, WHEN_IDLE.reason);
  }

  /** This request, with another next state. */
  public RebootSpec nextState(NextState state) {
    return new RebootSpec(asap, requireNonNull(state), reason);
  }

  /** What the node does afterwards; {@code AS_BEFORE} unless given. */
  public NextState nextState() {
    return nextState;
  }

  /** This request, with a reason for people. */
  public RebootSpec reason(String text) {
    return new RebootSpec(asap, nextState, Checks.name("the reason", text, Checks.MAX_NAME));
  }

  /** The reason. */
  public String reason() {
    return reason;
  }

  /** Whether the node is drained meanwhile. */
  public boolean isAsap() {
    return asap;
  }
}
