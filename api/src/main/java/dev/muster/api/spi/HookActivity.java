package dev.muster.api.spi;

import java.util.List;

/**
 * Something that a hook or another plugin has started, such as a script. It names the hook in
 * explanations, and lets the agent inspect and kill it.
 *
 * <p><b>Threading.</b> Called on the plugin executor, any number of times. <b>Failure.</b> A call
 * that throws or exceeds {@link dev.muster.api.ClusterConfig#pluginTimeout()} is logged.
 */
public interface HookActivity {
  /** A short name, such as {@code epilog.d/50-gpu}. Called once, by {@link Supervised#report}. */
  String name();

  /** Its processes as they are now, parents first. */
  List<ProcessInfo> inspect();

  /** The end of what it has printed, for the reason if it is still running at its deadline. */
  default String lastOutput() {
    return "";
  }

  /** Kills all of it. The hook should start nothing more. Harmless if it has ended. */
  void kill();
}
