package dev.muster.spi.features;

import dev.muster.api.NodeSpec;
import dev.muster.api.spi.Supervised;

/** Asks which features a node has now. Only Muster implements it, so methods may be added. */
public interface FeatureQuery extends Supervised {
  /** The node. */
  NodeSpec node();
}
