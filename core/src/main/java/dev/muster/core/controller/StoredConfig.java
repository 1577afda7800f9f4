package dev.muster.core.controller;

import dev.muster.api.ClusterConfig;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.protocol.Codecs;
import dev.muster.core.shared.wire.WireWriter;
import java.util.Arrays;

/** Keeps a reconfiguration across a restart, unless the host starts with other settings. */
final class StoredConfig {
  static final Fact AT_START = Fact.Kind.CONFIG.of(0);
  static final Fact IN_FORCE = Fact.Kind.CONFIG.of(1);

  private StoredConfig() {}

  static ClusterConfig choose(ClusterConfig given, Recovered stored, Journal journal) {
    boolean asBefore =
        stored
            .find(AT_START)
            .map(Codecs.CONFIG::read)
            .filter(old -> Arrays.equals(bytes(old), bytes(given)))
            .isPresent();
    ClusterConfig chosen = asBefore ? Codecs.CONFIG.read(stored.get(IN_FORCE)) : given;
    journal.put(AT_START, out -> Codecs.CONFIG.write(given, out));
    replace(chosen, journal);
    return chosen;
  }

  static void replace(ClusterConfig config, Journal journal) {
    journal.put(IN_FORCE, out -> Codecs.CONFIG.write(config, out));
  }

  private static byte[] bytes(ClusterConfig config) {
    WireWriter out = new WireWriter();
    Codecs.CONFIG.write(config, out);
    return out.toBytes();
  }
}
