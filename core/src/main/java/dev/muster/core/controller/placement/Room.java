package dev.muster.core.controller.placement;

import dev.muster.api.NodeSpec;
import dev.muster.api.Resource;
import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.node.Share;
import dev.muster.core.shared.protocol.Footprint;
import dev.muster.core.shared.protocol.Holding;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;

/** What is left of a node for one job, at a moment or throughout a time. */
public final class Room {
  private static final long[] UNCOUNTED = {};

  final NodeSpec node;
  int cpus;
  long takenMemoryMb;

  /** The free units of each of the node's resources, or none if the job asks for none. */
  private final long[] units;

  private Room(NodeSpec node, boolean counted) {
    this.node = node;
    this.cpus = node.cpus();
    this.units = counted ? new long[node.resources().size()] : UNCOUNTED;
    for (int i = 0; i < units.length; i++) {
      units[i] = node.resources().get(i).count();
    }
  }

  public static Room idle(Node node, Demand demand) {
    return new Room(node.spec(), demand.countsResources());
  }

  public static Room none(Node node, Demand demand) {
    Room room = idle(node, demand);
    room.takeAll();
    return room;
  }

  public static Room now(Node node, Demand demand) {
    Room room = idle(node, demand);
    if (room.units.length > 0) {
      node.shares().forEach(room::take);
    } else {
      room.cpus = node.freeCpus();
      room.takenMemoryMb = node.allocatedMemoryMb();
    }
    return room;
  }

  public int cpus() {
    return Math.max(0, cpus);
  }

  public OptionalLong memoryMb() {
    OptionalLong all = node.memoryMb();
    return all.isPresent() ? OptionalLong.of(Math.max(0, all.getAsLong() - takenMemoryMb)) : all;
  }

  public void take(Share share) {
    take(share.cpus(), share.memoryMb(), share.holding());
  }

  public void take(Footprint footprint, int rank) {
    take(footprint.cpus()[rank], footprint.memoryMb()[rank], footprint.holding(rank));
  }

  public void takeAll() {
    cpus -= node.cpus();
  }

  /** Leaves no more than so many of the units that count towards this. */
  public void cap(Resource most) {
    long left = most.count();
    for (int i = 0; i < units.length; i++) {
      if (most.includes(node.resources().get(i))) {
        units[i] = Math.min(units[i], left);
        left -= Math.max(0, units[i]);
      }
    }
  }

  /** Whether nothing is taken twice. */
  public boolean suffices() {
    return cpus >= 0
        && takenMemoryMb <= node.memoryMb().orElse(Long.MAX_VALUE)
        && Arrays.stream(units).allMatch(left -> left >= 0);
  }

  /** Keeps only what the other has too. */
  public void narrowTo(Room other) {
    cpus = Math.min(cpus, other.cpus);
    takenMemoryMb = Math.max(takenMemoryMb, other.takenMemoryMb);
    for (int i = 0; i < units.length; i++) {
      units[i] = Math.min(units[i], other.units[i]);
    }
  }

  /** Returns a copy with all the node's counted resources free, and perhaps its memory too. */
  public Room relaxed(boolean memoryToo) {
    Room room = new Room(node, units.length > 0);
    room.cpus = cpus;
    room.takenMemoryMb = memoryToo ? 0 : takenMemoryMb;
    return room;
  }

  /** How many units are left that would meet this request. */
  long left(Resource wanted) {
    long left = 0;
    for (int i = 0; i < units.length; i++) {
      left += wanted.includes(node.resources().get(i)) ? Math.max(0, units[i]) : 0;
    }
    return left;
  }

  /** Which of the node's resources meet a request, of which enough is left. */
  void pick(Resource wanted, long count, List<Resource> picked) {
    long missing = count;
    for (int i = 0; i < units.length && missing > 0; i++) {
      Resource offered = node.resources().get(i);
      if (wanted.includes(offered) && units[i] > 0) {
        picked.add(offered.withCount(Math.min(missing, units[i])));
        missing -= units[i];
      }
    }
  }

  private void take(int takenCpus, long memoryMb, Holding holding) {
    cpus -= takenCpus;
    takenMemoryMb += memoryMb;
    for (int i = 0; i < units.length; i++) {
      for (Resource held : holding.resources()) {
        units[i] -= node.resources().get(i).includes(held) ? held.count() : 0;
      }
    }
  }
}
