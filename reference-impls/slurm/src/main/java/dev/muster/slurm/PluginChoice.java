package dev.muster.slurm;

import dev.muster.slurm.conf.PluginLines;
import java.util.Map;

/** A plugin that a key of a configuration names. It may be a built-in one. Immutable. */
public final class PluginChoice {
  private final PluginLines.Choice choice;

  PluginChoice(PluginLines.Choice choice) {
    this.choice = choice;
  }

  /** The plugin's name, in lower case and without a prefix such as {@code proctrack/}. */
  public String name() {
    return choice.name();
  }

  /** What its {@code PluginName} lines give it, which may hold secrets. */
  public Map<String, String> settings() {
    return choice.settings();
  }

  /** Where it is named, for errors, such as {@code slurm.conf:3: ProctrackType}. */
  public String place() {
    return choice.place();
  }

  @Override
  public String toString() {
    return name();
  }
}
