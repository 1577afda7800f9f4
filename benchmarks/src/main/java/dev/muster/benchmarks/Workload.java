package dev.muster.benchmarks;

import dev.muster.core.shared.tree.NodeSet;
import dev.muster.core.shared.tree.Tally;
import dev.muster.core.shared.tree.TreeSettings;
import dev.muster.core.shared.wire.WireWriter;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;

/** A step's nodes, its order, and the result that each node reports. */
final class Workload {
  static final long EPOCH = 3;
  static final long KEY = 1_234_567;

  final NodeSet nodes;
  final TreeSettings settings;
  final byte[] body = launchOrder();
  final Tally expectedTotal;

  private final Tally[] tallies = new Tally[64];

  /** Scattered nodes are a random quarter of a cluster. */
  Workload(int size, boolean scattered, int width) {
    Random random = new Random(1);
    IntStream indexes =
        scattered
            ? random.ints(0, 4 * size).distinct().limit(size).sorted()
            : IntStream.range(0, size);
    nodes = NodeSet.of(indexes.toArray());
    settings = TreeSettings.DEFAULTS.withWidth(width);
    Arrays.setAll(
        tallies,
        i ->
            new Tally(
                i == 0 ? 1 : 0,
                random.nextLong(60_000_000),
                random.nextLong(2_000_000),
                random.nextLong(4_000_000),
                random.nextLong(10_000)));
    expectedTotal =
        IntStream.range(0, size).mapToObj(this::tally).reduce(Tally.ZERO, Workload::merge);
  }

  Tally tally(int rank) {
    return tallies[rank % tallies.length];
  }

  private static Tally merge(Tally a, Tally b) {
    return new Tally(
        Math.max(a.status(), b.status()),
        a.userMicros() + b.userMicros(),
        a.systemMicros() + b.systemMicros(),
        Math.max(a.maxRssKib(), b.maxRssKib()),
        a.streamedBytes() + b.streamedBytes());
  }

  /** A command, a directory and an environment, in 300 bytes. */
  private static byte[] launchOrder() {
    WireWriter out =
        new WireWriter().putLong(KEY).putString("/opt/render/bin/render --frames=1-240");
    out.putString("/scratch/projects/forest/shot-0420").putInt(8);
    for (int i = 0; i < 8; i++) {
      out.putString("RENDER_OPTION_" + i + "=some-value1");
    }
    return out.toBytes();
  }
}
