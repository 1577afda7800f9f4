package dev.muster.core.controller.node;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Nodes in order of last contact. They hold the links themselves, so a heartbeat needs no search.
 */
final class ContactOrder {
  private @Nullable Node first;
  private @Nullable Node last;

  @Nullable Node first() {
    return first;
  }

  void moveToEnd(Node node) {
    remove(node);
    node.heardBefore = last;
    if (last == null) {
      first = node;
    } else {
      last.heardAfter = node;
    }
    last = node;
  }

  /** The node need not be among them. */
  void remove(Node node) {
    Node before = node.heardBefore;
    Node after = node.heardAfter;
    if (before == null && node != first) {
      return;
    }
    if (before == null) {
      first = after;
    } else {
      before.heardAfter = after;
    }
    if (after == null) {
      last = before;
    } else {
      after.heardBefore = before;
    }
    node.heardBefore = null;
    node.heardAfter = null;
  }

  void forEach(Consumer<Node> action) {
    for (Node node = first; node != null; node = node.heardAfter) {
      action.accept(node);
    }
  }
}
