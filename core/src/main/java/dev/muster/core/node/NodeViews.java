package dev.muster.core.node;

import dev.muster.api.Explanation;
import dev.muster.api.JobId;
import dev.muster.api.NodeFlag;
import dev.muster.api.NodeHold;
import dev.muster.api.NodeInfo;
import dev.muster.api.NodeQuery;
import dev.muster.api.Page;
import dev.muster.core.event.ExplanationView;
import dev.muster.core.event.PageView;
import dev.muster.core.protocol.Holding;
import dev.muster.core.view.HoldView;
import dev.muster.core.view.NodeView;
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

  private final NodeTable table;
  private final NodeWaits waits;
  private Predicate<String> inMaintenance = name -> false;

  public NodeViews(NodeTable table, NodeWaits waits) {
    this.table = table;
    this.waits = waits;
  }

  public void showMaintenance(Predicate<String> ofNode) {
    inMaintenance = ofNode;
  }

  public NodeInfo info(Node node) {
    return new NodeView(
        node.name(),
        node.spec,
        node.state(),
        node.phase,
        node.features.available(),
        node.features.active(),
        flags(node),
        reason(node),
        node.holds.all().stream().map(HoldView::of).toList(),
        node.allocatedCpus,
        node.allocatedMemoryMb,
        Holding.sum(node.shares.values().stream().map(Share::holding)),
        jobs(node),
        Optional.ofNullable(node.session.bootId).filter(id -> !id.isEmpty()),
        node.session.configVersion,
        node.session.condition.caveats());
  }

  public Page<NodeInfo> page(NodeQuery query) {
    return PageView.of(
        table.byArrival(),
        query.after(),
        query.limit(),
        node -> node.spec.attributes().entrySet().containsAll(query.attributes().entrySet()),
        this::info);
  }

  public Explanation explain(Node node) {
    // The reasons are left to the waits.
    StringJoiner condition = new StringJoiner("+").add(node.state().name());
    flags(node).forEach(flag -> condition.add(flag.name()));
    return new ExplanationView(
        node.name() + " is " + condition + tenants(node),
        node.state().name(),
        waits.all(node),
        Optional.empty(),
        node.history.events(),
        node.history.evidence());
  }

  private static String tenants(Node node) {
    List<JobId> jobs = jobs(node);
    if (jobs.isEmpty()) {
      return "";
    }
    String named =
        jobs.stream().limit(JOBS_NAMED).map(JobId::toString).collect(Collectors.joining(", "));
    String more = jobs.size() > JOBS_NAMED ? " and " + (jobs.size() - JOBS_NAMED) + " more" : "";
    return (jobs.size() == 1 ? " with job " : " with jobs ") + named + more;
  }

  private static List<JobId> jobs(Node node) {
    return node.shares.values().stream().map(share -> share.job).distinct().toList();
  }

  public Set<NodeFlag> flags(Node node) {
    Set<NodeFlag> flags = EnumSet.noneOf(NodeFlag.class);
    node.holds.all().forEach(hold -> flags.add(hold.fail() ? NodeFlag.FAIL : NodeFlag.DRAIN));
    if (!node.session.strays.isEmpty()
        || node.shares.values().stream().anyMatch(share -> share.ending != null)) {
      flags.add(NodeFlag.COMPLETING);
    }
    if (inMaintenance.test(node.name())) {
      flags.add(NodeFlag.MAINT);
    }

    if (!node.responding) {
      flags.add(NodeFlag.NOT_RESPONDING);
    }
    if (node.change != null && node.change.kind().reboots()) {
      flags.add(NodeFlag.REBOOT_ISSUED);
    }
    if (node.reboot != null && !Changes.isUnderWay(node)) {
      flags.add(NodeFlag.REBOOT_REQUESTED);
    }
    if (node.powerWish == Node.PowerWish.DOWN) {
      flags.add(NodeFlag.POWER_DOWN_REQUESTED);
    }
    switch (node.phase) {
      case POWERING_DOWN -> flags.add(NodeFlag.POWERING_DOWN);
      case POWERED_DOWN -> flags.add(NodeFlag.POWERED_DOWN);
      case POWERING_UP -> flags.add(NodeFlag.POWERING_UP);
      default -> {}
    }
    return Collections.unmodifiableSet(flags);
  }

  private static Optional<String> reason(Node node) {
    return Stream.concat(
            Stream.ofNullable(node.outage).map(Outage::reason),
            node.holds.all().stream().map(NodeHold::reason))
        .reduce((first, second) -> first + "; " + second);
  }
}
