package dev.muster.core.shared.tree;

/** What a broadcast carries. */
public interface Payload {
  /** The body for the tree, or for the direct repeats. It is kept, and must not be modified. */
  byte[] body(boolean repeat);

  /**
   * Sends an order for a single node in a frame of its own, which is answered by {@link
   * Root#confirm}. Returns false to leave it to the tree.
   */
  default boolean sendDirectly(int node, long id, boolean repeat) {
    return false;
  }
}
