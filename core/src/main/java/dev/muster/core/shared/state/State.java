package dev.muster.core.shared.state;

/** One state of a {@link StateMachine}: an immutable value with its own data and its deadline. */
public interface State {
  /** The deadline of a state that lasts by somebody's choice, or that another machine ends. */
  long NO_DEADLINE = Long.MAX_VALUE;

  /** When the machine stops waiting in this state, in nanoseconds on the loop's clock. */
  default long deadline() {
    return NO_DEADLINE;
  }
}
