package dev.muster.core.shared.tree;

import dev.muster.core.shared.wire.WireException;
import dev.muster.core.shared.wire.WireReader;

/** What can be told of a tree frame from outside. The layouts are in {@link TreeWriter}. */
public final class TreeFrames {
  /** Down: a body for a subtree. */
  static final int ORDER = 1;

  /** Up: these ranks have the order. */
  static final int RECEIPT = 2;

  /** Up: the merged result of these ranks. */
  static final int REPORT = 3;

  /** Down: the controller has counted these ranks. */
  static final int CONFIRMATION = 4;

  /**
   * Stands for the target, which is written one higher, in a confirmation that leaves share. It is
   * true for whoever gets it, and nobody passes it on.
   */
  static final int ANY_LEAF = 0;

  /** Stands for the width in an order whose nodes are all leaves of the sender. */
  static final int SIBLINGS = 0;

  private static final int LAST_RESERVED_TYPE = 15;

  private TreeFrames() {}

  /** Whether frames of this type carry orders, results or their confirmations. */
  public static boolean isTreeFrame(int type) {
    return type >= ORDER && type <= LAST_RESERVED_TYPE;
  }

  /** The index of the node that wrote the frame, or {@link Links#CONTROLLER}. */
  public static int senderOf(byte[] frame) {
    return readNode(WireReader.frame(frame));
  }

  /** The controller's directory version in a downward frame; 0 in an upward one. */
  public static int directoryVersionOf(byte[] frame) {
    int type = WireReader.typeOf(frame);
    return type == ORDER || type == CONFIRMATION
        ? afterSender(WireReader.frame(frame)).getInt()
        : 0;
  }

  static WireReader afterSender(WireReader in) {
    readNode(in);
    return in;
  }

  /** Reads a node index or the controller, written one higher so that both are short. */
  static int readNode(WireReader in) {
    int node = in.getInt() - 1;
    if (node < Links.CONTROLLER) {
      throw new WireException("No node has the index " + node);
    }
    return node;
  }

  /** Whether the frame confirms an order. */
  public static boolean isReceipt(byte[] frame) {
    return WireReader.typeOf(frame) == RECEIPT;
  }
}
