package dev.muster.benchmarks;

import static com.google.common.base.Preconditions.checkArgument;

import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;

/** Fanout and step completion for one set of nodes. Each returns the bytes it put on the wire. */
public abstract class HotPaths extends Measured {
  @Param({"1000", "10000", "100000"})
  int nodes;

  @Param({"contiguous", "scattered"})
  String layout = "contiguous";

  /** Width 0 is the flat baseline. */
  @Param({"16", "0"})
  int width;

  @Setup
  public final void setUp() {
    checkArgument(nodes > 0, "At least one node is needed");
    checkArgument(layout.matches("contiguous|scattered"), "The layout is contiguous or scattered");
    prepare(new Workload(nodes, layout.equals("scattered"), width));
    System
        .gc(); // Else the layout in memory, and so the result, depends on when a collection falls.
  }

  abstract void prepare(Workload work);

  public abstract long fanout();

  public abstract long completion();
}
