package dev.muster.core.controller.queue;

import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.node.NodeTable;
import dev.muster.core.controller.placement.Area;
import dev.muster.core.controller.placement.Demand;
import dev.muster.core.controller.placement.Placement;
import dev.muster.core.controller.placement.Room;
import dev.muster.core.shared.protocol.Footprint;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.ToIntFunction;

/**
 * Steers a job clear of its quotas where what it takes depends on its nodes: it wants them whole,
 * or a range of them, or GPUs of any type. First fit alone would offer the same excess for ever.
 */
final class QuotaFit {
  private static final int FAVOURITES_TRIED = 16;

  private final List<Tally> tallies;
  private final NodeTable table;
  private final Demand demand;
  private final Function<Area, Optional<Placement>> placer;
  private int searches;

  QuotaFit(
      NodeTable table,
      List<Tally> tallies,
      Demand demand,
      Function<Area, Optional<Placement>> placer) {
    this.tallies = tallies;
    this.table = table;
    this.demand = demand;
    this.placer = placer;
  }

  int searches() {
    return searches;
  }

  boolean allows(Placement placement) {
    Footprint footprint = placement.footprint();
    for (Tally tally : tallies) {
      if (tally.exceededBy(1, footprint.cpusInAll(), footprint.resourcesInAll()).isPresent()) {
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
    Area narrowed =
        new Area(
            area.nodes(),
            node -> narrow(node, area.rooms().apply(node), parts.applyAsInt(node)),
            area.first());
    searches++;
    Optional<Placement> found = placer.apply(narrowed);
    if (found.isEmpty() || allows(found.get())) {
      return found;
    }
    BitSet fewest = new BitSet();
    found.get().nodes().stream()
        .limit(demand.leastNodes())
        .forEach(node -> fewest.set(node.index()));
    return placer.apply(new Area(fewest, narrowed.rooms())).filter(this::allows);
  }

  private Room narrow(Node node, Room room, int parts) {
    for (Tally tally : tallies) {
      if (!demand.isExclusive()) {
        tally.resourcesLeft().forEach(left -> room.cap(left.withCount(left.count() / parts)));
      } else if (!tally.allowsWhole(demand.leastNodes(), parts, node.spec())) {
        return Room.none(node, demand);
      }
    }
    return room;
  }
}
