package dev.muster.core.controller.node;

import com.google.common.collect.Iterables;
import dev.muster.api.Explanation;
import dev.muster.api.JobId;
import dev.muster.api.NodeFlag;
import dev.muster.api.NodeHold;
import dev.muster.api.NodeInfo;
import dev.muster.api.NodeQuery;
import dev.muster.api.Page;
import dev.muster.core.shared.loop.Loop;
import dev.muster.core.shared.protocol.Holding;
import dev.muster.core.shared.view.ExplanationView;
import dev.muster.core.shared.view.NodeView;
import dev.muster.core.shared.view.PageView;
import dev.muster.core.shared.view.Visibility;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Snapshots and explanations of nodes. */
public final class NodeViews {
  private static final int JOBS_NAMED = 8;

  private final Loop loop;
  private final NodeTable table;
  private final NodeWaits waits;
  private Predicate<String> inMaintenance = name -> false;

  public NodeViews(Loop loop, NodeTable table, NodeWaits waits) {
    this.loop = loop;
    this.table = table;
    this.waits = waits;
  }

  public void showMaintenance(Predicate<String> ofNode) {
    inMaintenance = ofNode;
  }

  public NodeInfo info(Node node, Visibility visible) {
    List<NodeHold> holds = node.holds.all().stream().map(visible::of).toList();
    return new NodeView(
        node.name(),
        node.spec,
        node.nodeState(),
        node.phase(),
        node.features.available(),
        node.features.active(),
        flags(node),
        reason(node, holds),
        holds,
        node.allocatedCpus,
        node.allocatedMemoryMb,
        Holding.sum(node.shares.stream().map(Share::holding)),
        jobs(node, visible),
        Optional.ofNullable(node.session.bootId).filter(id -> !id.isEmpty()),
        node.session.configVersion,
        node.session.condition.caveats(),
        node.capabilities.names(),
        node.functions,
        Optional.ofNullable(node.state().outage()).map(any -> loop.wallAt(node.state().since())));
  }

  public Page<NodeInfo> page(NodeQuery query, Visibility visible) {
    return PageView.of(
        table.byArrival(),
        query.after(),
        query.limit(),
        node -> node.spec.attributes().entrySet().containsAll(query.attributes().entrySet()),
        node -> node.functions.stream().flatMap(Set::stream).mapToLong(String::length).sum(),
        node -> info(node, visible));
  }

  public Explanation explain(Node node, Visibility visible) {
    // The reasons are left to the waits.
    StringJoiner condition = new StringJoiner("+").add(node.nodeState().name());
    flags(node).forEach(flag -> condition.add(flag.name()));
    return new ExplanationView(
        node.name() + " is " + condition + tenants(jobs(node, visible)),
        node.nodeState().name(),
        waits.all(node, visible::of).stream().flatMap(wait -> visible.of(wait).stream()).toList(),
        Optional.empty(),
        visible.history(node.history.events(), Optional.empty()),
        visible.ofNode(node.history.evidence()));
  }

  private static String tenants(List<JobId> jobs) {
    if (jobs.isEmpty()) {
      return "";
    }
    String named =
        jobs.stream().limit(JOBS_NAMED).map(JobId::toString).collect(Collectors.joining(", "));
    String more = jobs.size() > JOBS_NAMED ? " and " + (jobs.size() - JOBS_NAMED) + " more" : "";
    return (jobs.size() == 1 ? " with job " : " with jobs ") + named + more;
  }

  private static List<JobId> jobs(Node node, Visibility visible) {
    return node.shares.stream().map(share -> share.job).distinct().filter(visible::lists).toList();
  }

  public Set<NodeFlag> flags(Node node) {
    Set<NodeFlag> flags = EnumSet.noneOf(NodeFlag.class);
    node.holds.all().forEach(hold -> flags.add(hold.fail() ? NodeFlag.FAIL : NodeFlag.DRAIN));
    if (!node.session.strays.isEmpty()
        || Iterables.any(node.shares, share -> share.ending != null)) {
      flags.add(NodeFlag.COMPLETING);
    }
    if (inMaintenance.test(node.name())) {
      flags.add(NodeFlag.MAINT);
    }
    if (!node.responding) {
      flags.add(NodeFlag.NOT_RESPONDING);
    }
    RebootStatus reboot = node.reboot.state();
    if (reboot.current() != null && reboot.expectsBoot()) {
      flags.add(NodeFlag.REBOOT_ISSUED);
    }
    if (reboot.pending() != null) {
      flags.add(NodeFlag.REBOOT_REQUESTED);
    }
    if (node.powerTarget().direction() == PowerTarget.Direction.DOWN) {
      flags.add(NodeFlag.POWER_DOWN_REQUESTED);
    }
    switch (node.phase()) {
      case POWERING_DOWN -> flags.add(NodeFlag.POWERING_DOWN);
      case POWERED_DOWN -> flags.add(NodeFlag.POWERED_DOWN);
      case POWERING_UP -> flags.add(NodeFlag.POWERING_UP);
      default -> {}
    }
    return Collections.unmodifiableSet(flags);
  }

  private static Optional<String> reason(Node node, List<NodeHold> holds) {
    return Stream.concat(
            Stream.ofNullable(node.state().outage()).map(Outage::reason),
            holds.stream().map(NodeHold::reason))
        .reduce((first, second) -> first + "; " + second);
  }
}
