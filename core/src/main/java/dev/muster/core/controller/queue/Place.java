package dev.muster.core.controller.queue;

import java.util.List;

/**
 * The account and the lanes of a queued job, for later jobs that scheduling cannot tell from it.
 */
public final class Place {
  public final Association association;
  final List<Lane> lanes;

  Place(Association association, List<Lane> lanes) {
    this.association = association;
    this.lanes = lanes;
  }
}
