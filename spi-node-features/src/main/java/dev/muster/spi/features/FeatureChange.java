package dev.muster.spi.features;

import dev.muster.api.NodeSpec;
import dev.muster.api.spi.Supervised;

/** Asks for one feature to be made active. Only Muster implements it, so methods may be added. */
public interface FeatureChange extends Supervised {
  /** The node. */
  NodeSpec node();

  /** The feature. */
  String feature();
}
