package dev.muster.core.controller.node;

import static java.util.Objects.requireNonNull;

import dev.muster.api.HostList;
import dev.muster.api.NodeHold;
import dev.muster.api.NodePhase;
import dev.muster.api.NodeSpec;
import dev.muster.core.controller.node.NodeStatus.Changing;
import dev.muster.core.controller.node.NodeStatus.Down;
import dev.muster.core.controller.node.NodeStatus.DownAndOff;
import dev.muster.core.controller.node.NodeStatus.PoweredDown;
import dev.muster.core.controller.node.NodeStatus.PoweringUp;
import dev.muster.core.controller.node.NodeStatus.Quiescing;
import dev.muster.core.controller.node.NodeStatus.Rebooting;
import dev.muster.core.controller.node.NodeStatus.Starting;
import dev.muster.core.controller.node.NodeStatus.Suspending;
import dev.muster.core.controller.node.NodeStatus.Unknown;
import dev.muster.core.controller.node.NodeStatus.Up;
import dev.muster.core.controller.node.RebootStatus.Abandoned;
import dev.muster.core.controller.node.RebootStatus.Expected;
import dev.muster.core.controller.node.RebootStatus.GoingDown;
import dev.muster.core.controller.node.RebootStatus.Idle;
import dev.muster.core.controller.node.RebootStatus.Ordered;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.protocol.Capabilities;
import dev.muster.core.shared.protocol.Change;
import dev.muster.core.shared.protocol.Codecs;
import dev.muster.core.shared.protocol.Holding;
import dev.muster.core.shared.protocol.Moments;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.state.State;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Fields;
import dev.muster.core.shared.wire.WireException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The layouts in which nodes and their shares are stored. */
final class NodeFacts {
  private static final Codec<Set<String>> NAMES = Codec.TEXT.set();
  private static final Codec<Set<Long>> ATTEMPTS = Codec.LONG.set();
  private static final Codec<Order.Terminate> ENDING = Order.Terminate.CODEC.sized();
  private static final Codec<Outage> OUTAGE =
      Codec.fields(
          f -> new Outage(f.constant(Outage.Cause.class, Outage::cause), f.text(Outage::reason)));
  private static final Codec<FeatureSet.Stored> FEATURES =
      Codec.record(
          f ->
              new FeatureSet.Stored(
                  f.field(NAMES, FeatureSet.Stored::changeable),
                  f.flag(FeatureSet.Stored::changeTried),
                  f.nullable(NAMES, FeatureSet.Stored::planned)));
  private static final Codec<Session.Stored> SESSION =
      Codec.record(
          f ->
              new Session.Stored(
                  f.nullable(Codec.TEXT, Session.Stored::bootId),
                  f.fixed64(Session.Stored::instance),
                  f.fixed64(Session.Stored::lineage),
                  f.int64(Session.Stored::noticesHandled),
                  f.flag(Session.Stored::canReboot),
                  f.field(ATTEMPTS, Session.Stored::strays),
                  f.hasMore() && f.flag(Session.Stored::leaving),
                  f.hasMore() ? f.int64(Session.Stored::absence) : 0));
  private static final Codec<Share.Stored> SHARE =
      Codec.fields(
          f ->
              new Share.Stored(
                  f.field(Codecs.JOB_ID, Share.Stored::job),
                  f.int32(Share.Stored::rank),
                  f.int32(Share.Stored::cpus),
                  f.int32(Share.Stored::memoryMb),
                  f.field(Holding.CODEC, Share.Stored::holding),
                  f.field(NAMES, Share.Stored::features),
                  f.flag(Share.Stored::waiting),
                  f.flag(Share.Stored::awaited),
                  f.nullable(ENDING, Share.Stored::ending)));

  private final Machine machine;
  private final Codec<Stored> layout;

  /**
   * A node as format 1 has it, with the states of both machines spread over several fields.
   *
   * @param change the change that its phase calls for
   * @param reboot the reboot whose hook may have been called, with its {@code rebootDeadline}
   */
  private record Stored(
      NodeSpec spec,
      int index,
      NodePhase phase,
      long since,
      @Nullable Outage outage,
      @Nullable Change change,
      boolean bootExpected,
      boolean off,
      PowerTarget power,
      @Nullable Change reboot,
      long rebootDeadline,
      FeatureSet.Stored features,
      Session.Stored session,
      List<Holds.Hold> holds,
      @Nullable RebootRequest request,
      Retirement.@Nullable Grace retirement) {

    /** The states that wait for a power call get their deadlines when they are recovered. */
    NodeStatus nodeStatus() {
      return switch (phase) {
        case UNKNOWN -> new Unknown(since);
        case STARTING -> new Starting(since);
        case UP -> new Up(since, State.NO_DEADLINE);
        case CHANGING -> new Changing(since);
        case REBOOTING -> new Rebooting(since);
        case POWERING_DOWN ->
            off
                ? new Suspending(since, requireNonNull(change), State.NO_DEADLINE, true)
                : new Quiescing(since, requireNonNull(change));
        case POWERED_DOWN -> new PoweredDown(since, change);
        case POWERING_UP -> new PoweringUp(since, Duration.ZERO, State.NO_DEADLINE);
        case DOWN ->
            off
                ? new DownAndOff(since, requireNonNull(outage), change, State.NO_DEADLINE)
                : new Down(since, requireNonNull(outage));
        case RETIRED, UNRECOGNIZED -> throw new WireException("no stored node is " + phase);
      };
    }

    RebootStatus rebootStatus() {
      if (phase == NodePhase.CHANGING) {
        return new Ordered(request, requireNonNull(change));
      } else if (phase == NodePhase.REBOOTING) {
        Change announced = requireNonNull(change).announce();
        return new GoingDown(request, announced, Duration.ZERO, State.NO_DEADLINE);
      } else if (bootExpected && reboot != null) {
        long deadline = reboot.announced() ? rebootDeadline : State.NO_DEADLINE;
        return new Abandoned(request, reboot, deadline);
      }
      return bootExpected ? new Expected(request) : new Idle(request);
    }
  }

  NodeFacts(Machine machine) {
    this.machine = machine;
    Codec<PowerTarget> power = Codec.fields(this::powerTarget);
    Codec<List<Holds.Hold>> holds = Codec.fields(this::hold).list();
    Codec<RebootRequest> request = Codec.record(this::request);
    Codec<Retirement.Grace> grace = Codec.fields(this::grace);
    this.layout =
        Codec.fields(
            f ->
                new Stored(
                    f.field(Codecs.NODE_SPEC, Stored::spec),
                    f.int32(Stored::index, 0, HostList.MAX_SIZE - 1),
                    f.constant(NodePhase.class, Stored::phase),
                    Moments.past(f, machine, Stored::since),
                    f.nullable(OUTAGE, Stored::outage),
                    f.nullable(Change.CODEC, Stored::change),
                    f.flag(Stored::bootExpected),
                    f.flag(Stored::off),
                    f.field(power, Stored::power),
                    f.nullable(Change.CODEC, Stored::reboot),
                    Moments.deadline(f, machine, Stored::rebootDeadline),
                    f.field(FEATURES, Stored::features),
                    f.field(SESSION, Stored::session),
                    f.field(holds, Stored::holds),
                    f.nullable(request, Stored::request),
                    f.nullable(grace, Stored::retirement)));
  }

  void save(Node node, Journal journal) {
    Fact fact = Fact.Kind.NODE.of(node.arrival);
    if (node.phase() == NodePhase.RETIRED) {
      journal.remove(fact);
      journal.remove(Fact.Kind.CAPABILITIES.of(node.arrival));
      node.history.erase();
      node.shares.forEach(share -> save(share, journal));
    } else {
      journal.put(fact, layout, stored(node));
    }
  }

  static void save(Share share, Journal journal) {
    Fact fact = Fact.Kind.SHARE.of(share.node.arrival, share.attempt);
    if (share.node.phase() == NodePhase.RETIRED || !share.node.shares.has(share.attempt)) {
      journal.remove(fact);
    } else {
      journal.put(fact, SHARE, share.stored());
    }
  }

  /** A node that the host lists at this start has the spec given there. */
  void restore(NodeTable table, Recovered store, Map<String, NodeSpec> listed) {
    store.forEach(
        Fact.Kind.NODE,
        layout,
        (fact, stored) -> {
          NodeSpec spec = listed.getOrDefault(stored.spec.name(), stored.spec);
          Node node =
              table.put(
                  stored.index, fact.owner(), spec, stored.nodeStatus(), stored.rebootStatus());
          node.restore(stored.power, stored.retirement);
          node.features.restore(stored.features);
          node.session.restore(stored.session);
          node.holds.restore(stored.holds);
          node.history.restore(store);
          store
              .find(Fact.Kind.CAPABILITIES.of(node.arrival), Capabilities.CODEC)
              .ifPresent(said -> table.capabilities.put(node, said));
          store.forEach(
              Fact.Kind.SHARE,
              node.arrival,
              SHARE,
              (share, fields) -> node.add(new Share(share.item(), node, fields)));
        });
  }

  private static Stored stored(Node node) {
    NodeStatus state = node.state();
    RebootStatus reboot = node.reboot.state();
    Change change = reboot.current();
    return new Stored(
        node.spec,
        node.index,
        state.phase(),
        state.since(),
        state.outage(),
        change != null ? change : state.powerOff(),
        reboot.expectsBoot(),
        state.isOff(),
        node.powerTarget(),
        reboot instanceof Abandoned s ? s.change() : reboot.expectsBoot() ? change : null,
        reboot.deadline() == State.NO_DEADLINE ? 0 : reboot.deadline(),
        node.features.stored(),
        node.session.stored(),
        node.holds.all(),
        reboot.request(),
        node.retirement == null ? null : node.retirement.grace());
  }

  private PowerTarget powerTarget(Fields<PowerTarget> f) {
    return new PowerTarget(
        f.constant(PowerTarget.Direction.class, PowerTarget::direction),
        Moments.past(f, machine, PowerTarget::since));
  }

  private Holds.Hold hold(Fields<Holds.Hold> f) {
    return new Holds.Hold(
        f.constant(NodeHold.Cause.class, Holds.Hold::cause),
        f.text(Holds.Hold::author),
        f.text(Holds.Hold::reason),
        f.field(Codec.INSTANT, Holds.Hold::since),
        Moments.past(f, machine, Holds.Hold::placedAt),
        f.flag(Holds.Hold::fail));
  }

  private RebootRequest request(Fields<RebootRequest> f) {
    return new RebootRequest(
        f.field(Codecs.REBOOT, RebootRequest::spec),
        Moments.past(f, machine, RebootRequest::since),
        f.flag(RebootRequest::issued),
        f.flag(RebootRequest::resumes),
        f.nullable(OUTAGE, RebootRequest::returnTo));
  }

  private Retirement.Grace grace(Fields<Retirement.Grace> f) {
    return new Retirement.Grace(
        Moments.past(f, machine, Retirement.Grace::since),
        Moments.deadline(f, machine, Retirement.Grace::deadline));
  }
}
