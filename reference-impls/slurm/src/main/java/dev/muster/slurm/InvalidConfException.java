package dev.muster.slurm;

import java.util.List;

/** A configuration that cannot be used. Its message has one line for each fault. */
public final class InvalidConfException extends IllegalArgumentException {
  private static final long serialVersionUID = 1;

  InvalidConfException(List<String> faults) {
    super(String.join("\n", faults));
  }

  /** The faults, each with its file and line. */
  public List<String> faults() {
    return String.valueOf(getMessage()).lines().toList();
  }
}
