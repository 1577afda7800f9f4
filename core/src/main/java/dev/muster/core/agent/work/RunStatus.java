package dev.muster.core.agent.work;

import dev.muster.core.shared.state.State;

/** Where a step stands on this node. {@link RunTransitions} leads from each state to the next. */
sealed interface RunStatus extends State {
  /** How a step is told to end, from the mildest way up. The names are stored. */
  enum Ending {
    NONE,
    WITH_GRACE,
    AT_ONCE
  }

  /** None of its tasks can have been started. */
  sealed interface Unstarted extends RunStatus {}

  /** The kill sequence is under way. */
  sealed interface Dying extends RunStatus {}

  /** Nothing is left to kill. */
  sealed interface Empty extends RunStatus {}

  /** An inherited step was accepted by an earlier agent. */
  record AwaitingProlog(boolean inherited) implements Unstarted {}

  /** The intent to start it is being stored, so that no later agent starts it again. */
  record StoringIntent() implements Unstarted {}

  /**
   * The tracker is starting its container, or recovering that of an earlier agent.
   *
   * @param ending how it was told to end meanwhile
   * @param next Running, or the stage of the kill sequence that the earlier agent had reached
   */
  record Starting(long deadline, boolean recovering, Ending ending, RunStatus next)
      implements RunStatus {}

  record Running() implements RunStatus {}

  /** It was sent SIGTERM, and has its grace period. */
  record Terminating(long deadline) implements Dying {}

  /** The grace period is over, but SIGKILL is put off if a core dump is found to be under way. */
  record SparingDump(long deadline, boolean found) implements Dying {}

  /** It is sent SIGKILL again and again. */
  record Killing(long deadline) implements Dying {}

  /** It has survived SIGKILL for too long, and the survivors are being listed. */
  record Inspecting() implements Dying {}

  /** Its result has been reported. It is still sent SIGKILL, but less often. */
  record Unkillable() implements Dying {}

  /** The last exit status or output is still on its way from the tracker. */
  record AwaitingExits(long deadline) implements Empty {}

  record InTaskEpilogs() implements Empty {}

  /** Until its result is stored, only the container could tell it to a later agent. */
  record StoringResult() implements Empty {}

  /** Until its output is delivered, only the container could give it to a later agent. */
  record AwaitingReader() implements Empty {}

  record Destroying() implements Empty {}

  record Gone() implements Empty {}

  /** This state, or the one that it will resume once it has its container. */
  default RunStatus resumed() {
    return this instanceof Starting starting ? starting.next() : this;
  }

  /** Whether its kill sequence has begun or is over, so that the cause of its end is known. */
  default boolean isEnding() {
    return resumed() instanceof Dying || this instanceof Empty;
  }
}
