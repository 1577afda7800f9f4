package dev.muster.core.agent;

import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.wire.WireReader;
import java.io.IOException;

/**
 * Who an agent is.
 *
 * @param instance differs for every start
 * @param lineage the instance that began the journal: agents that share it are one to the
 *     controller
 */
record Identity(long instance, long lineage) {
  private static final Fact FACT = Fact.Kind.AGENT.of(0);

  /** Takes over the journal of this node and boot. That of an earlier boot is emptied. */
  static Identity claim(AgentSetup setup, Journal journal) throws IOException {
    String node = setup.node();
    String bootId = setup.bootId();
    long instance = setup.instance();
    Recovered stored = journal.recovered();
    WireReader in = stored.find(FACT).orElse(null);
    if (in == null && !stored.facts().isEmpty()) {
      throw new IOException("the store is a controller's, not an agent's");
    }
    if (in != null) {
      String owner = in.getString();
      if (!owner.equals(node)) {
        throw new IOException("the store belongs to the agent of " + owner + ", not of " + node);
      }
      if (in.getString().equals(bootId)) {
        return new Identity(instance, in.getFixedLong());
      }
    }
    stored.facts().forEach(journal::remove);
    journal.put(FACT, out -> out.putString(node).putString(bootId).putFixedLong(instance));
    return new Identity(instance, instance);
  }

  /** Marks the journal as that of no boot, so that no later agent takes its jobs for the node's. */
  static void renounce(String node, Journal journal) {
    journal.put(FACT, out -> out.putString(node).putString("").putFixedLong(0));
  }

  boolean isSuccessor() {
    return lineage != instance;
  }
}
