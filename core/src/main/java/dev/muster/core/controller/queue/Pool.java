package dev.muster.core.controller.queue;

import dev.muster.api.HostList;
import dev.muster.api.JobSpec;
import dev.muster.api.Partition;
import java.util.BitSet;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The pending jobs of one partition and reservation, in order. An empty name stands for none. */
final class Pool {
  /** The rules of a cluster without partitions. */
  static final Partition WHOLE_CLUSTER = Partition.named("cluster").build();

  record Key(String partition, String reservation) {
    static Key of(JobSpec spec, String partition) {
      return new Key(partition, spec.reservation().orElse(""));
    }
  }

  final Key key;
  final NavigableMap<Rank, Lane> order = new TreeMap<>();
  final Plan plan = new Plan();

  /** Those of its lanes. */
  final Map<Shape.Key, Shape> shapes = new LinkedHashMap<>();

  /** Grows with each change to the order. */
  long changes;

  /** The latest job to have started in its turn: those before it that still wait were overtaken. */
  long latestInTurn;

  private final JobQueue queue;
  private long nodesVersion = -1;
  private BitSet nodes = new BitSet();

  Pool(JobQueue queue, Key key) {
    this.queue = queue;
    this.key = key;
  }

  /** Null if a reconfiguration has removed it. */
  @Nullable Partition partition() {
    return queue.partition(key.partition);
  }

  Partition rules() {
    return Objects.requireNonNullElse(partition(), WHOLE_CLUSTER);
  }

  @Nullable Reserved reserved() {
    return key.reservation.isEmpty() ? null : queue.reservations.find(key.reservation);
  }

  /** All that its jobs may use. Not a copy. */
  BitSet nodes() {
    if (nodesVersion != queue.layoutVersion()) {
      nodesVersion = queue.layoutVersion();
      nodes = (BitSet) queue.nodes.configured().clone();
      rules().nodes().map(this::withFeatured).ifPresent(nodes::and);
      Reserved reserved = reserved();
      if (reserved != null && !reserved.spec.nodes().isEmpty()) {
        nodes.and(reserved.nodes(queue.nodes));
      }
    }
    return nodes;
  }

  /** The nodes that its partition names, and those that it has by a feature. */
  private BitSet withFeatured(HostList named) {
    BitSet members = queue.nodes.indexesOf(named);
    Set<String> features = rules().features();
    if (!features.isEmpty()) {
      queue.nodes.all().stream()
          .filter(node -> !Collections.disjoint(features, node.spec().features()))
          .forEach(node -> members.set(node.index()));
    }
    return members;
  }

  /** A new set, of those of these nodes that its jobs may use. */
  BitSet among(BitSet candidates) {
    BitSet both = (BitSet) candidates.clone();
    both.and(nodes());
    return both;
  }
}
