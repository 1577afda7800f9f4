package dev.muster.core.controller.node;

import dev.muster.api.HostList;
import dev.muster.api.NodeSpec;
import dev.muster.api.SchedulerException;
import dev.muster.api.spi.Address;
import dev.muster.core.shared.loop.Mistakes;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Lets nodes in, and changes what they offer: by an administrator's word, or by their own. */
public final class Membership {
  private final NodeLifecycle lifecycle;
  private final NodeTable table;
  private final int selfRegistrationLimit;

  public Membership(NodeLifecycle lifecycle, int selfRegistrationLimit) {
    this.lifecycle = lifecycle;
    this.table = lifecycle.table;
    this.selfRegistrationLimit = selfRegistrationLimit;
  }

  /** Refuses these specs unless every one of them can be {@linkplain #define defined}. */
  public void check(List<NodeSpec> specs) {
    Set<String> names = new HashSet<>();
    int total = table.all().size();
    for (NodeSpec spec : specs) {
      Mistakes.require(names.add(spec.name()), "node " + spec.name() + " is given twice");
      if (spec.suspendTime().filter(time -> !time.isZero()).isPresent()) {
        lifecycle.power.requirePlugin("node " + spec.name() + " cannot have a suspend time");
      }
      Node node = table.find(spec.name());
      if (node != null) {
        checkJobsFit(node, spec);
      } else if (++total > HostList.MAX_SIZE) {
        throw new SchedulerException(
            SchedulerException.Code.LIMIT, "the limit is " + HostList.MAX_SIZE + " nodes");
      } else if (spec.startsPoweredDown()) {
        lifecycle.power.requirePlugin("node " + spec.name() + " cannot start powered down");
      }
    }
  }

  /** Adds a node by the word of an administrator or the host. */
  public void add(NodeSpec spec) {
    Mistakes.require(
        table.find(spec.name()) == null, "there is a node " + spec.name() + " already");
    check(List.of(spec));
    lifecycle.add(spec);
  }

  /** Adds a node or replaces its spec. Its agent learns that with the next configuration. */
  public void define(NodeSpec spec) {
    Node node = table.find(spec.name());
    if (node == null) {
      lifecycle.add(spec);
    } else {
      table.respecify(node, spec);
      node.note("its spec was replaced");
    }
  }

  /** An agent can offer only its own node, which is on since it speaks. */
  public void onOffer(Address from, NodeSpec spec) {
    if (from.equals(Address.node(spec.name()))
        && table.find(spec.name()) == null
        && table.all().size() < selfRegistrationLimit) {
      lifecycle.add(spec.toBuilder().startsPoweredDown(false).build());
    }
  }

  /** Gives a node the spec that its agent offers, and returns whether that is a change. */
  public boolean follow(Address from, NodeSpec offer) {
    NodeSpec spec = offer.toBuilder().startsPoweredDown(false).build();
    Node node = from.equals(Address.node(spec.name())) ? table.find(spec.name()) : null;
    if (node == null || node.spec.equals(spec)) {
      return false;
    }
    try {
      check(List.of(spec));
    } catch (SchedulerException refusal) {
      node.note("kept its spec in place of the one that its agent offers: " + refusal.getMessage());
      return false;
    }
    define(spec);
    return true;
  }

  private static void checkJobsFit(Node node, NodeSpec spec) {
    boolean resourcesHeld =
        node.shares.stream().anyMatch(share -> !share.holding.resources().isEmpty());
    boolean sameResources =
        spec.resources().equals(node.spec.resources())
            && spec.gpuIndexes().equals(node.spec.gpuIndexes());
    if (resourcesHeld && !sameResources) {
      throw NodeLifecycle.wrongState(
          "the counted resources of %s cannot change while jobs hold some; drain it first"
              .formatted(node.name()));
    }
    if (spec.cpus() < node.allocatedCpus
        || spec.memoryMb().orElse(Long.MAX_VALUE) < node.allocatedMemoryMb) {
      throw NodeLifecycle.wrongState(
          "%s cannot shrink below the %s CPUs and %s MiB that its jobs have; drain it first"
              .formatted(node.name(), node.allocatedCpus, node.allocatedMemoryMb));
    }
  }
}
