package dev.muster.benchmarks;

import dev.muster.core.shared.tree.Links;

/**
 * Counts what is sent. It keeps the last frame, so that the compiler cannot leave frames unbuilt.
 */
final class Sink implements Links {
  long bytes;
  int callbacks;
  byte[] last = {};

  @Override
  public void send(int node, byte[] frame) {
    bytes += frame.length;
    last = frame;
  }

  void onCallback() {
    callbacks++;
  }
}
