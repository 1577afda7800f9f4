package dev.muster.core.controller.queue;

import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.node.NodeTable;
import dev.muster.core.controller.placement.Area;
import dev.muster.core.controller.placement.Demand;
import dev.muster.core.controller.placement.Placement;
import dev.muster.core.controller.placement.Room;
import dev.muster.core.shared.protocol.Footprint;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.ToIntFunction;

/**
 * Steers a job clear of its quotas where what it takes depends on its nodes: it wants them whole,
 * or a range of them, or GPUs of any type. First fit alone would offer the same excess for ever.
 */
final class QuotaFit {
  private static final int FAVOURITES_TRIED = 16;

  private final List<QuotaCounter> counters;
  private final NodeTable table;
  private final Demand demand;
  private final BiFunction<Demand, Area, Optional<Placement>> placer;
  private int searches;

  QuotaFit(
      NodeTable table,
      List<QuotaCounter> counters,
      Demand demand,
      BiFunction<Demand, Area, Optional<Placement>> placer) {
    this.counters = counters;
    this.table = table;
    this.demand = demand;
    this.placer = placer;
  }

  int searches() {
    return searches;
  }

  boolean allows(Placement placement) {
    Footprint footprint = placement.footprint();
    for (QuotaCounter counter : counters) {
      if (counter.exceededBy(1, footprint.cpusInAll(), footprint.resourcesInAll()).isPresent()) {
        return false;
      }
    }
    return true;
  }

  /** Gives each node an even part of what is left, or else one node all of it. */
  Optional<Placement> within(Area area) {
    return within(area, node -> demand.leastNodes())
        .or(() -> demand.leastNodes() > 1 ? onOneNode(area) : Optional.empty());
  }

  /** What is left may be too little to divide, and enough if a single node takes it all. */
  private Optional<Placement> onOneNode(Area area) {
    return area.nodes().stream()
        .filter(index -> !table.get(index).spec().resources().isEmpty())
        .limit(FAVOURITES_TRIED)
        .mapToObj(index -> within(area, node -> node.index() == index ? 1 : Integer.MAX_VALUE))
        .flatMap(Optional::stream)
        .findFirst();
  }

  /** Falls back on as few nodes as will do. */
  private Optional<Placement> within(Area area, ToIntFunction<Node> parts) {
    Function<Node, Room> rooms =
        node -> narrow(node, area.rooms().apply(node), parts.applyAsInt(node));
    searches++;
    Optional<Placement> found = placer.apply(demand, new Area(area.nodes(), rooms, area.first()));
    if (found.isEmpty() || allows(found.get())) {
      return found;
    }
    BitSet fewest = new BitSet();
    Arrays.stream(found.get().indexes()).limit(demand.leastNodes()).forEach(fewest::set);
    return placer.apply(demand, new Area(fewest, rooms)).filter(this::allows);
  }

  private Room narrow(Node node, Room room, int parts) {
    for (QuotaCounter counter : counters) {
      if (!demand.isExclusive()) {
        counter.resourcesLeft().forEach(left -> room.cap(left.withCount(left.count() / parts)));
      } else if (!counter.allowsWhole(demand.leastNodes(), parts, node.spec())) {
        return Room.none(node, demand);
      }
    }
    return room;
  }
}
