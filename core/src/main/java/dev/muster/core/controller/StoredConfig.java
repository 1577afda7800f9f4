package dev.muster.core.controller;

import dev.muster.api.ClusterConfig;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.protocol.Codecs;
import java.util.Arrays;

/** Keeps a reconfiguration across a restart, unless the host starts with other settings. */
final class StoredConfig {
  static final Fact AT_START = Fact.Kind.CONFIG.of(0);
  static final Fact IN_FORCE = Fact.Kind.CONFIG.of(1);

  private StoredConfig() {}

  static ClusterConfig choose(ClusterConfig given, Recovered stored, Journal journal) {
    boolean asBefore =
        stored
            .find(AT_START, Codecs.CONFIG)
            .filter(old -> Arrays.equals(Codecs.CONFIG.toBytes(old), Codecs.CONFIG.toBytes(given)))
            .isPresent();
    ClusterConfig chosen = asBefore ? stored.get(IN_FORCE, Codecs.CONFIG) : given;
    journal.put(AT_START, Codecs.CONFIG, given);
    replace(chosen, journal);
    return chosen;
  }

  static void replace(ClusterConfig config, Journal journal) {
    journal.put(IN_FORCE, Codecs.CONFIG, config);
  }
}
