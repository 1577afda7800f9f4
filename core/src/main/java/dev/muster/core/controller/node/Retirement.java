package dev.muster.core.controller.node;

import dev.muster.core.shared.loop.Timer;
import java.util.ArrayList;
import java.util.List;

/** A node's way out of the cluster. */
final class Retirement {
  final long since;
  final List<Runnable> whenRemoved = new ArrayList<>();
  long deadline = Long.MAX_VALUE;
  Timer timer = Timer.NONE;
  boolean overdue;

  Retirement(long since) {
    this.since = since;
  }
}
