package dev.muster.core.controller.node;

import dev.muster.api.HostList;
import dev.muster.api.NodeHold;
import dev.muster.api.NodePhase;
import dev.muster.api.NodeSpec;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.protocol.Change;
import dev.muster.core.shared.protocol.Codecs;
import dev.muster.core.shared.protocol.Condition;
import dev.muster.core.shared.protocol.Fields;
import dev.muster.core.shared.protocol.Holding;
import dev.muster.core.shared.protocol.Moments;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Writes nodes and their shares to the journal, and reads them back. */
final class NodeFacts {
  private static final Codec<Optional<Outage>> OUTAGE =
      Codec.of(Outage.Cause.class)
          .and(Codec.TEXT)
          .as(
              outage -> new Codec.Pair<>(outage.cause(), outage.reason()),
              pair -> new Outage(pair.first(), pair.second()))
          .optional();
  private static final Codec<Optional<Change>> CHANGE = Change.CODEC.optional();
  private static final Codec<Optional<Order.Terminate>> ENDING =
      Order.Terminate.CODEC.sized().optional();
  private static final Codec<Set<String>> NAMES = Codec.TEXT.set();

  private NodeFacts() {}

  static void save(Node node, Machine machine, Journal journal) {
    Fact fact = Fact.Kind.NODE.of(node.arrival);
    if (node.phase == NodePhase.RETIRED) {
      journal.remove(fact);
      node.history.erase();
      node.shares.values().forEach(share -> journal.remove(factOf(share)));
    } else {
      journal.put(fact, out -> write(node, machine, out));
    }
  }

  static void save(Share share, Journal journal) {
    if (share.node.phase == NodePhase.RETIRED || !share.node.shares.containsKey(share.attempt)) {
      journal.remove(factOf(share));
      return;
    }
    journal.put(
        factOf(share),
        out -> {
          Codecs.JOB_ID.write(share.job, out);
          out.putInt(share.rank()).putInt(share.cpus).putInt(share.memoryMb);
          Holding.CODEC.write(share.holding, out);
          NAMES.write(share.features, out);
          ENDING.write(
              Optional.ofNullable(share.ending),
              out.putBoolean(share.waiting).putBoolean(share.isAwaited()));
        });
  }

  /** A node that the host lists at this start has the spec given there. */
  static void restore(NodeLifecycle lifecycle, Recovered stored, Map<String, NodeSpec> listed) {
    stored.forEach(
        Fact.Kind.NODE,
        (fact, in) -> {
          NodeSpec spec = Codecs.NODE_SPEC.read(in);
          Node node =
              lifecycle.table.put(
                  in.getInt(0, HostList.MAX_SIZE - 1),
                  fact.owner(),
                  listed.getOrDefault(spec.name(), spec));
          read(node, lifecycle.machine, in);
          node.history.restore(stored);
          stored.forEach(
              Fact.Kind.SHARE,
              node.arrival,
              (share, fields) -> restoreShare(node, share.item(), fields));
        });
  }

  private static void restoreShare(Node node, long attempt, WireReader in) {
    Share share =
        new Share(
            attempt,
            Codecs.JOB_ID.read(in),
            node,
            in.getInt(),
            in.getInt(),
            in.getInt(),
            Holding.CODEC.read(in),
            NAMES.read(in));
    share.waiting = in.getBoolean();
    share.awaitedBeforeRestart = in.getBoolean();
    share.ending = ENDING.read(in).orElse(null);
    node.add(share);
  }

  private static Fact factOf(Share share) {
    return Fact.Kind.SHARE.of(share.node.arrival, share.attempt);
  }

  private static void write(Node node, Machine machine, WireWriter out) {
    Codecs.NODE_SPEC.write(node.spec, out);
    Fields.putEnum(out.putInt(node.index), node.phase);
    Moments.put(out, machine, node.phaseSince);
    OUTAGE.write(Optional.ofNullable(node.outage), out);
    CHANGE.write(Optional.ofNullable(node.change), out);
    Fields.putEnum(out.putBoolean(node.bootExpected).putBoolean(node.off), node.powerWish);
    Moments.put(out, machine, node.powerWishSince);
    CHANGE.write(Optional.ofNullable(node.inFlight.change), out);
    Moments.put(out, machine, node.inFlight.until);
    out.putRecord(node.features::write).putRecord(fields -> write(node.session, fields));
    Fields.putList(out, node.holds.all(), (hold, fields) -> write(hold, machine, fields));
    Fields.putOptional(
        out,
        Optional.ofNullable(node.reboot),
        request -> out.putRecord(fields -> write(request, machine, fields)));
    Fields.putOptional(
        out,
        Optional.ofNullable(node.retirement),
        retirement -> {
          Moments.put(out, machine, retirement.since);
          Moments.put(out, machine, retirement.deadline);
        });
  }

  private static void read(Node node, Machine machine, WireReader in) {
    node.phase = Fields.getEnum(in, NodePhase.class);
    node.phaseSince = Moments.getPast(in, machine);
    node.outage = OUTAGE.read(in).orElse(null);
    node.change = CHANGE.read(in).orElse(null);
    node.bootExpected = in.getBoolean();
    node.off = in.getBoolean();
    node.powerWish = Fields.getEnum(in, Node.PowerWish.class);
    node.powerWishSince = Moments.getPast(in, machine);
    node.inFlight.change = CHANGE.read(in).orElse(null);
    node.inFlight.until = Moments.getDeadline(in, machine);
    node.features.read(in.getRecord());
    read(node.session, in.getRecord());
    Fields.getList(in, fields -> readHold(machine, fields)).forEach(node.holds::restore);
    node.reboot = in.getBoolean() ? readReboot(machine, in.getRecord()) : null;
    if (in.getBoolean()) {
      node.retirement = new Retirement(Moments.getPast(in, machine));
      node.retirement.deadline = Moments.getDeadline(in, machine);
    }
  }

  private static void write(Session session, WireWriter out) {
    Codec.TEXT.optional().write(Optional.ofNullable(session.bootId), out);
    out.putFixedLong(session.instance)
        .putFixedLong(session.lineage)
        .putLong(session.noticesHandled)
        .putBoolean(session.condition.canReboot());
    Codec.LONG.set().write(session.strays, out);
    out.putBoolean(session.leaving);
  }

  private static void read(Session session, WireReader in) {
    session.bootId = Codec.TEXT.optional().read(in).orElse(null);
    session.instance = in.getFixedLong();
    session.lineage = in.getFixedLong();
    session.noticesHandled = in.getLong();
    session.condition =
        new Condition(false, in.getBoolean(), List.of(), 0, Change.Stage.ENDED, List.of());
    session.strays.addAll(Codec.LONG.set().read(in));
    session.leaving = in.hasMore() && in.getBoolean();
  }

  private static void write(Holds.Hold hold, Machine machine, WireWriter out) {
    Fields.putEnum(out, hold.cause());
    Codec.INSTANT.write(hold.since(), out.putString(hold.author()).putString(hold.reason()));
    Moments.put(out, machine, hold.placedAt());
    out.putBoolean(hold.fail());
  }

  private static Holds.Hold readHold(Machine machine, WireReader in) {
    return new Holds.Hold(
        Fields.getEnum(in, NodeHold.Cause.class),
        in.getString(),
        in.getString(),
        Codec.INSTANT.read(in),
        Moments.getPast(in, machine),
        in.getBoolean());
  }

  private static void write(RebootRequest request, Machine machine, WireWriter out) {
    Codecs.REBOOT.write(request.spec, out);
    Moments.put(out, machine, request.since);
    OUTAGE.write(
        Optional.ofNullable(request.outageAfter),
        out.putBoolean(request.issued).putBoolean(request.resumes));
  }

  private static RebootRequest readReboot(Machine machine, WireReader in) {
    RebootRequest request = new RebootRequest(Codecs.REBOOT.read(in), Moments.getPast(in, machine));
    request.issued = in.getBoolean();
    request.resumes = in.getBoolean();
    request.outageAfter = OUTAGE.read(in).orElse(null);
    return request;
  }
}
