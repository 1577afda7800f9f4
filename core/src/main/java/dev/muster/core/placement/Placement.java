package dev.muster.core.placement;

import dev.muster.core.node.Node;
import dev.muster.core.protocol.Footprint;
import java.util.List;

/** The nodes chosen for a job, by ascending index, and what it takes of each. */
public record Placement(List<Node> nodes, Footprint footprint) {}
