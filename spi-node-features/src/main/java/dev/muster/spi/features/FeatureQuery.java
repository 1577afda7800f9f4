package dev.muster.spi.features;

import dev.muster.api.NodeSpec;
import dev.muster.api.spi.Supervised;

/** Asks which features a node has now. */
public interface FeatureQuery extends Supervised {
  /** The node. */
  NodeSpec node();
}
