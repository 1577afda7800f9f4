package dev.muster.local;

import dev.muster.api.NodeSpec;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.Clock;
import dev.muster.api.spi.Hook;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.JournalEntry;
import dev.muster.api.spi.Power;
import dev.muster.api.spi.StateStore;
import dev.muster.api.spi.Transport;
import dev.muster.spi.features.FeatureRules;
import dev.muster.spi.features.NodeFeatures;
import dev.muster.testkit.ClockContract;
import dev.muster.testkit.HookContract;
import dev.muster.testkit.NodeFeaturesContract;
import dev.muster.testkit.PowerContract;
import dev.muster.testkit.StateStoreContract;
import dev.muster.testkit.TransportContract;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.io.TempDir;

class PluginContractsTest {
  @TempDir Path dir;

  /** A script that runs in the test's directory. */
  private String script(String name, String body) throws IOException {
    return Machine.executable(
            dir.resolve(name), "#!/bin/sh\ncd \"${0%/*}\" || exit\n" + body + "\n")
        .toString();
  }

  @Nested
  class SystemTime extends ClockContract {
    @Override
    protected Clock newClock() {
      return new SystemClock();
    }
  }

  @Nested
  class InProcess extends TransportContract {
    private final InProcessNetwork network = new InProcessNetwork();

    @Override
    protected Transport newTransport(Address self) {
      return network.transport(self);
    }
  }

  @Nested
  class Journal extends StateStoreContract {
    /** A spool has taken its lock by the time that it gives out its store. */
    private final class SpoolStore implements StateStore, AutoCloseable {
      private Spool spool;

      @Override
      public void open(Consumer<JournalEntry> replay) throws IOException {
        spool = Spool.open(directory);
        spool.store().open(replay);
      }

      @Override
      public void append(JournalEntry entry) throws IOException {
        spool.store().append(entry);
      }

      @Override
      public void close() {
        if (spool != null) {
          spool.close();
        }
      }
    }

    @TempDir(factory = SpoolTestBase.InTmp.class)
    Path directory;

    @Override
    protected StateStore newStore(Path unused) {
      Machine.require(ProcessTrackers::processGroup).close();
      return new SpoolStore();
    }
  }

  @Nested
  class Hooks extends HookContract {
    @Override
    protected Map<HookPoint, Hook> newHooks() throws IOException {
      LocalTracker tracker = closeAfterCheck(ProcessTrackers.automatic());
      Hook hook = ScriptHook.of(tracker, List.of(script("hook", "echo done")), request -> Map.of());
      return Stream.of(HookPoint.values()).collect(Collectors.toMap(point -> point, point -> hook));
    }

    @Override
    protected boolean mayReboot() {
      return true;
    }
  }

  @Nested
  class PowerScripts extends PowerContract {
    private static final String EACH_NODE =
        "case $1 in *'[1-2]') set muster-contract-1 muster-contract-2; esac; for node; do %s; done";

    @Override
    protected Power newPower() throws IOException {
      return ScriptPower.of(
          closeAfterCheck(ProcessTrackers.automatic()),
          script("suspend", EACH_NODE.formatted("echo off > $node")),
          script("resume", EACH_NODE.formatted("echo on > $node")),
          request -> Map.of());
    }

    @Override
    protected Optional<Boolean> isOn(NodeSpec node) throws IOException {
      return Optional.of(Files.readString(dir.resolve(node.name())).equals("on\n"));
    }
  }

  @Nested
  class FeatureHelpers extends NodeFeaturesContract {
    @Override
    protected NodeFeatures newFeatures() throws IOException {
      String helper =
          script(
              "helper", "if [ $# = 1 ]; then echo $1 > mode; else [ ! -e mode ] || cat mode; fi");
      FeatureRules rules =
          FeatureRules.builder()
              .offer("fast")
              .offer("safe")
              .rebootless("fast")
              .rebootless("safe")
              .mutuallyExclusive("fast", "safe")
              .build();
      return ScriptFeatures.builder(rules)
          .helper("fast", helper)
          .helper("safe", helper)
          .build(closeAfterCheck(ProcessTrackers.automatic()));
    }

    @Override
    protected Set<String> featuresToApply() {
      return Set.of("fast", "safe");
    }
  }
}
