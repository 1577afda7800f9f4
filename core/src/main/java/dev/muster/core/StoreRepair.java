package dev.muster.core;

import dev.muster.api.spi.Clock;
import dev.muster.api.spi.StateStore;
import dev.muster.core.controller.Repair;
import java.io.IOException;
import java.util.List;

/**
 * Gets a cluster going again when its store is damaged and there is no backup. What the unreadable
 * parts recorded is lost: a job may be gone, or be in an earlier state and so run again.
 */
public final class StoreRepair {
  private StoreRepair() {}

  /**
   * Copies what can still be used into an empty store, and leaves the damaged data as it is.
   * Neither store may be open; the caller closes both. If this fails, discard the new one.
   *
   * @return what was lost, in sentences
   * @throws IOException if the new store is not empty, or the old one is in use, of a later version
   *     or beyond repair
   */
  public static List<String> copy(StateStore damaged, StateStore empty, Clock clock)
      throws IOException {
    return Repair.copy(damaged, empty, clock);
  }
}
