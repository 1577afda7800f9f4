package dev.muster.core.shared.protocol;

import com.google.common.primitives.Ints;
import dev.muster.api.Amounts;
import dev.muster.api.Resource;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Fields;
import dev.muster.core.shared.wire.WireException;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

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
  public static final Codec<Footprint> CODEC = Codec.record(Footprint::layout);
  private static final Codec<List<Holding>> HOLDINGS = Holding.CODEC.list();

  private static final List<List<Integer>> SMALL_SINGLES =
      IntStream.rangeClosed(0, 256).mapToObj(List::of).toList();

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

  public Amounts amounts() {
    return amounts(cpus, memoryMb, resourcesInAll());
  }

  /** Adds up what there is on each node. */
  public static Amounts amounts(List<Integer> cpus, List<Integer> memoryMb, List<Resource> inAll) {
    return amounts(Ints.toArray(cpus), Ints.toArray(memoryMb), inAll);
  }

  private static Amounts amounts(int[] cpus, int[] memoryMb, List<Resource> inAll) {
    long allCpus = 0;
    long allMemory = 0;
    int mostMemory = 0;
    for (int count : cpus) {
      allCpus += count;
    }
    for (int mb : memoryMb) {
      allMemory += mb;
      mostMemory = Math.max(mostMemory, mb);
    }
    return Amounts.of(cpus.length, allCpus, allMemory, mostMemory, inAll);
  }

  /** A view of one of its arrays. Most jobs have one node, and share their lists. */
  public static List<Integer> listOf(int[] byRank) {
    if (byRank.length != 1) {
      return Collections.unmodifiableList(Ints.asList(byRank));
    }
    int only = byRank[0];
    return only >= 0 && only < SMALL_SINGLES.size() ? SMALL_SINGLES.get(only) : List.of(only);
  }

  public List<Resource> resourcesInAll() {
    for (int rank = 0; rank < holdings.size(); rank++) {
      if (!holdings.get(rank).resources().isEmpty()) {
        return Holding.sum(holdings.stream());
      }
    }
    return List.of();
  }

  private static Footprint layout(Fields<Footprint> f) {
    String hosts = f.text(Footprint::hosts);
    int[] tasks = f.field(Codec.INT_ARRAY, Footprint::tasks);
    int[] cpus = f.field(Codec.INT_ARRAY, Footprint::cpus);
    int[] memoryMb = f.field(Codec.INT_ARRAY, Footprint::memoryMb);
    List<Holding> holdings = f.field(HOLDINGS, Footprint::holdings);
    if (tasks.length != cpus.length
        || memoryMb.length != cpus.length
        || (!holdings.isEmpty() && holdings.size() != cpus.length)) {
      throw new WireException("The lists of a footprint differ in length");
    }
    return new Footprint(hosts, tasks, cpus, memoryMb, holdings);
  }
}
