package dev.muster.core.shared.view;

import dev.muster.api.NodeHold;
import java.time.Instant;

/** A hold on a node. */
public record HoldView(NodeHold.Cause cause, String author, String reason, Instant since)
    implements NodeHold {
  public static NodeHold of(NodeHold hold) {
    return new HoldView(hold.cause(), hold.author(), hold.reason(), hold.since());
  }

  @Override
  public String toString() {
    return reason + " [" + author + "]";
  }
}
