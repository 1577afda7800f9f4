package dev.muster.api.spi;

import dev.muster.api.HostList;
import dev.muster.api.NodeSpec;
import java.util.List;

/** The nodes to switch. */
public interface PowerRequest extends Supervised {
  /** The nodes, with their attributes. */
  List<NodeSpec> nodes();

  /** Their names. */
  default HostList hosts() {
    return HostList.of(nodes().stream().map(NodeSpec::name).toList());
  }
}
