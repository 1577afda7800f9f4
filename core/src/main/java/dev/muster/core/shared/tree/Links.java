package dev.muster.core.shared.tree;

/** How frames leave the controller or an agent. */
public interface Links {
  /** The controller's place among the node indexes. */
  int CONTROLLER = -1;

  /**
   * Sends a frame, which nobody modifies afterwards. It may be lost, repeated, delayed or
   * reordered, and is dropped if the index is unknown. Must not block, throw or call back into the
   * sender.
   */
  void send(int node, byte[] frame);

  /** As {@link #send}, but the frame may wait up to a linger for the next one to that node. */
  default void sendWithNext(int node, byte[] frame) {
    send(node, frame);
  }
}
