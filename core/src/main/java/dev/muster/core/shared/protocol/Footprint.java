package dev.muster.core.shared.protocol;

import dev.muster.api.Resource;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireException;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.util.List;

/**
 * What a job or step has on each of its nodes, by rank. The arrays are never modified.
 *
 * @param hosts a host list, left as text until somebody needs the names
 * @param memoryMb 0 where memory is not counted
 * @param holdings empty if it has no counted resources on any node
 */
@SuppressWarnings("ArrayRecordComponent") // One int for each of up to a million nodes.
public record Footprint(
    String hosts, int[] tasks, int[] cpus, int[] memoryMb, List<Holding> holdings) {
  private static final Codec<List<Holding>> HOLDINGS = Holding.CODEC.list();

  public Holding holding(int rank) {
    return holdings.isEmpty() ? Holding.NONE : holdings.get(rank);
  }

  public long cpusInAll() {
    long sum = 0;
    for (int count : cpus) {
      sum += count;
    }
    return sum;
  }

  public List<Resource> resourcesInAll() {
    return holdings.isEmpty() ? List.of() : Holding.sum(holdings.stream());
  }

  public void write(WireWriter out) {
    HOLDINGS.write(holdings, out.putString(hosts).putInts(tasks).putInts(cpus).putInts(memoryMb));
  }

  public static Footprint read(WireReader in) {
    Footprint read =
        new Footprint(in.getString(), in.getInts(), in.getInts(), in.getInts(), HOLDINGS.read(in));
    if (read.tasks.length != read.cpus.length
        || read.memoryMb.length != read.cpus.length
        || (!read.holdings.isEmpty() && read.holdings.size() != read.cpus.length)) {
      throw new WireException("The lists of a footprint differ in length");
    }
    return read;
  }
}
