package dev.muster.core.agent;

import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.wire.Codec;
import java.io.IOException;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Who an agent is.
 *
 * @param instance differs for every start
 * @param lineage the instance that began the journal: agents that share it are one to the
 *     controller
 */
record Identity(long instance, long lineage) {
  private static final Fact FACT = Fact.Kind.AGENT.of(0);

  /** Whose journal it is. */
  private record Owner(String node, String bootId, long lineage) {
    static final Codec<Owner> CODEC =
        Codec.fields(
            f -> new Owner(f.text(Owner::node), f.text(Owner::bootId), f.fixed64(Owner::lineage)));
  }

  /**
   * Takes over the journal of this node and boot. That of an earlier boot is emptied, as is any if
   * it is to start afresh.
   */
  static Identity claim(AgentSetup setup, Journal journal, boolean afresh) throws IOException {
    String node = setup.node();
    String bootId = setup.bootId();
    // It is only ever compared for equality, so it takes nothing from a simulation's determinism.
    long instance = ThreadLocalRandom.current().nextLong();
    Recovered stored = journal.recovered();
    Owner owner = stored.find(FACT, Owner.CODEC).orElse(null);
    if (owner == null && !stored.facts().isEmpty()) {
      throw new IOException("the store is a controller's, not an agent's");
    }
    if (owner != null && !owner.node.equals(node)) {
      throw new IOException("the store belongs to the agent of " + owner.node + ", not of " + node);
    }
    if (owner != null && owner.bootId.equals(bootId) && !afresh) {
      return new Identity(instance, owner.lineage);
    }
    stored.facts().forEach(journal::remove);
    journal.put(FACT, Owner.CODEC, new Owner(node, bootId, instance));
    return new Identity(instance, instance);
  }

  /** Marks the journal as that of no boot, so that no later agent takes its jobs for the node's. */
  static void renounce(String node, Journal journal) {
    journal.put(FACT, Owner.CODEC, new Owner(node, "", 0));
  }

  boolean isSuccessor() {
    return lineage != instance;
  }
}
