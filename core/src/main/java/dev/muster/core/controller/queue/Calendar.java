package dev.muster.core.controller.queue;

import dev.muster.core.controller.node.Node;
import dev.muster.core.controller.node.Share;
import dev.muster.core.controller.placement.Area;
import dev.muster.core.controller.placement.Demand;
import dev.muster.core.controller.placement.Room;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Works out what is free throughout a time, given running jobs, reservations and claims. */
final class Calendar {

  private final JobQueue queue;
  final List<Claim> claims = new ArrayList<>();

  Calendar(JobQueue queue) {
    this.queue = queue;
  }

  /** Narrows the set of nodes in place. The shares that {@code gone} accepts count as free. */
  Area area(BitSet nodes, Demand demand, Window window, @Nullable Predicate<Share> gone) {
    for (Claim claim : claims) {
      if (claim.overlaps(window)) {
        nodes.andNot(claim.whole);
      }
    }
    return new Area(nodes, node -> room(node, demand, window, gone));
  }

  boolean isClaimedWhole(Node node, Window window) {
    for (Claim claim : claims) {
      if (claim.overlaps(window) && claim.whole.get(node.index())) {
        return true;
      }
    }
    return false;
  }

  /** Jobs only end, so the room is least at the start or when a claim begins. */
  Room room(Node node, Demand demand, Window window, @Nullable Predicate<Share> gone) {
    if (reservationInTheWay(node, window) != null) {
      return Room.none(node, demand);
    }
    Room room = roomAt(node, demand, window.from(), gone);
    for (Claim claim : claims) {
      boolean beginsWithin = claim.from > window.from() && claim.from < window.to();
      if (beginsWithin && claim.touches(node) && room.cpus() > 0) {
        room.narrowTo(roomAt(node, demand, claim.from, gone));
      }
    }
    return room;
  }

  @Nullable Reserved reservationInTheWay(Node node, Window window) {
    for (Reserved other : queue.reservations.on(node.name())) {
      if (isInTheWay(other, window)) {
        return other;
      }
    }
    return null;
  }

  /** Whether reservations would keep a lane's jobs from starting now even if nothing else ran. */
  boolean isShutOutByReservations(Lane lane) {
    if (queue.reservations.all().isEmpty()) {
      return false;
    }
    Window window = lane.windowFrom(queue.now());
    BitSet open = lane.shape.inService();
    for (Reserved reserved : queue.reservations.all()) {
      if (isInTheWay(reserved, window)) {
        open.andNot(reserved.nodes(queue.nodes));
      }
    }
    return !queue.placer.fitsWhenIdle(lane.shape.demand(), open);
  }

  boolean hasLicenses(Shape shape, Window window) {
    return shape.licenses().isEmpty()
        || queue.licenses.lacking(shape.licenses(), window, claims).isEmpty();
  }

  private static boolean isInTheWay(Reserved other, Window window) {
    Reserved inside = window.inside();
    return other != inside
        && other.overlaps(window.from(), window.to())
        && (inside == null || !inside.spec.isMaintenance());
  }

  private Room roomAt(Node node, Demand demand, long moment, @Nullable Predicate<Share> gone) {
    // A job that is overdue holds its share until the node releases it.
    boolean present = moment <= queue.now();
    Room room;
    if (present && gone == null) {
      room = Room.now(node, demand);
    } else {
      room = Room.idle(node, demand);
      for (Share share : node.shares()) {
        if ((present || share.endsBy() > moment) && (gone == null || !gone.test(share))) {
          room.take(share);
        }
      }
    }
    for (Claim claim : claims) {
      if (claim.covers(moment) && claim.touches(node)) {
        claim.takeFrom(room, node);
      }
    }
    return room;
  }
}
