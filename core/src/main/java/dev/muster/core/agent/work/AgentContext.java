package dev.muster.core.agent.work;

import static java.util.Objects.requireNonNull;

import dev.muster.api.ClusterConfig;
import dev.muster.api.NodeSpec;
import dev.muster.core.agent.uplink.NoticeQueue;
import dev.muster.core.agent.uplink.TreeLink;
import dev.muster.core.agent.uplink.Waits;
import dev.muster.core.shared.journal.AgentCommitter;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.stream.NodeStreams;
import dev.muster.core.shared.supervise.SupervisedCall;
import dev.muster.core.shared.wire.Codec;
import java.time.Duration;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What all work on one node shares. */
public final class AgentContext {
  final Machine machine;
  final AgentCommitter committer;
  final Journal journal;
  final StoredOrders orders;
  final Codec<RunFacts> runLayout;
  final Intents intents = new Intents(this);
  final NoticeQueue notices;
  final Waits waits;
  final TreeLink tree;
  final NodeStreams streams;
  final Containers containers;
  final NodeCpus cpus = new NodeCpus(this);
  final Gate gate = new Gate();

  /** Prologs and epilogs take it alone if they are to run one at a time. */
  final Gate serialHooks = new Gate();

  private @Nullable NodeSpec node;
  private String drainOutcome = "";

  /** The plugins in force. Trackers and setups are taken from {@link JobWork#plugins}. */
  NodePlugins plugins;

  public AgentContext(
      Machine machine,
      AgentCommitter committer,
      NodePlugins plugins,
      NoticeQueue notices,
      Waits waits,
      TreeLink tree,
      NodeStreams streams,
      Containers containers) {
    this.containers = containers;
    this.machine = machine;
    this.committer = committer;
    this.journal = committer.journal();
    this.orders = new StoredOrders(journal, machine.loop());
    this.runLayout = Codec.fields(f -> RunFacts.layout(f, machine));
    this.plugins = plugins;
    this.notices = notices;
    this.waits = waits;
    this.tree = tree;
    this.streams = streams;
  }

  public Intents intents() {
    return intents;
  }

  public void node(NodeSpec spec) {
    node = spec;
    drainOutcome = spec.name() + " will be drained";
  }

  boolean knowsNode() {
    return node != null;
  }

  /** The spec is known from registration on, and no work comes before that. */
  NodeSpec node() {
    return requireNonNull(node);
  }

  /** What follows a start that is overdue. Every start says so, and they share the text. */
  String drainOutcome() {
    return drainOutcome;
  }

  ClusterConfig config() {
    return machine.config();
  }

  /** Work that has been told to end is out of the gate by then, or stands aside. */
  Duration longestTeardown() {
    ClusterConfig config = config();
    FeatureHelper helper = plugins.features();
    return Stream.of(
            config.prologTimeout(),
            config.killWait(),
            config.coreDumpGrace(),
            config.unkillableStepTimeout(),
            config.epilogTimeout().multipliedBy(2),
            config.healthCheckTimeout(),
            helper == null ? Duration.ZERO : helper.timeout())
        .map(limit -> limit.plus(SupervisedCall.timeToKill(config)))
        .reduce(Duration.ZERO, Duration::plus);
  }
}
