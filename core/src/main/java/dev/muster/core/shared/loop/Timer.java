package dev.muster.core.shared.loop;

/** A pending timeout. */
public interface Timer {
  /** Stands in where no timeout is pending. */
  Timer NONE = () -> {};

  /** Makes sure that the action does not run from now on. May be repeated. */
  void cancel();
}
