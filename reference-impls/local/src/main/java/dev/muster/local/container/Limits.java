package dev.muster.local.container;

import java.util.ArrayList;
import java.util.List;

/** Which limits a tracker is to enforce, where the kernel lets it. */
public record Limits(boolean cpus, boolean memory) {
  public static final Limits NONE = new Limits(false, false);

  /** The kernel's names for the controllers. */
  List<String> controllers() {
    List<String> names = new ArrayList<>();
    if (cpus) {
      names.add("cpu");
    }
    if (memory) {
      names.add("memory");
    }
    return names;
  }
}
