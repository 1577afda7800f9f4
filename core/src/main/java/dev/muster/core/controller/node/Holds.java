package dev.muster.core.controller.node;

import static java.util.Objects.requireNonNull;

import dev.muster.api.HostList;
import dev.muster.api.NodeHold;
import dev.muster.core.shared.loop.Loop;
import java.time.Instant;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The reasons why a node takes no new job. Each owner can lift only its own. */
final class Holds {
  static final int MAX_HOLDS = 256;
  private static final int MAX_NAMED = 8;

  /** Ends the author of a hold for processes that nobody watches any more. */
  static final String UNWATCHED = ", before its agent restarted";

  private final Map<Owner, Hold> byOwner = new LinkedHashMap<>(2);

  record Owner(NodeHold.Cause cause, String author) {}

  record Hold(Cause cause, String author, String reason, Instant since, long placedAt, boolean fail)
      implements NodeHold {}

  /** Says that the author has no hold on these nodes, and who has. */
  static String noneOf(String author, List<Node> nodes) {
    List<String> others =
        nodes.stream()
            .flatMap(node -> node.holds.all().stream())
            .map(
                hold ->
                    hold.cause() == NodeHold.Cause.ADMINISTRATOR
                        ? "one by \"" + hold.author() + '"'
                        : "one for " + hold.cause())
            .distinct()
            .limit(MAX_NAMED)
            .toList();
    return "\"%s\" has no hold on %s; there is %s"
        .formatted(
            author,
            HostList.of(nodes.stream().map(Node::name).toList()),
            others.isEmpty() ? "none at all" : String.join(", ", others));
  }

  boolean isEmpty() {
    return byOwner.isEmpty();
  }

  boolean has(Owner owner) {
    return byOwner.containsKey(owner);
  }

  boolean hasRoomFor(Owner owner) {
    return byOwner.size() < MAX_HOLDS || byOwner.containsKey(owner);
  }

  Collection<Hold> all() {
    return byOwner.values();
  }

  /** Returns whether anything changed. A new reason does not make the hold any younger. */
  boolean place(Owner owner, String reason, boolean fail, Loop loop) {
    Hold old = byOwner.get(owner);
    Instant since = old == null ? loop.wall() : old.since;
    long placedAt = old == null ? loop.now() : old.placedAt;
    Hold hold = new Hold(owner.cause, owner.author, reason, since, placedAt, fail);
    byOwner.put(owner, hold);
    return !hold.equals(old);
  }

  long placedAt(Owner owner) {
    return requireNonNull(byOwner.get(owner)).placedAt;
  }

  void restore(Hold hold) {
    byOwner.put(new Owner(hold.cause, hold.author), hold);
  }

  @Nullable Hold lift(Owner owner) {
    return byOwner.remove(owner);
  }
}
