package dev.muster.core.controller.step;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Lists;
import dev.muster.api.ExitStatus;
import dev.muster.api.Signal;
import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.api.spi.Address;
import dev.muster.core.controller.node.Orders;
import dev.muster.core.controller.node.Share;
import dev.muster.core.controller.step.StepStatus.Completing;
import dev.muster.core.controller.step.StepStatus.Ended;
import dev.muster.core.controller.step.StepStatus.Pending;
import dev.muster.core.controller.step.StepStatus.Running;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.protocol.Codecs;
import dev.muster.core.shared.protocol.Footprint;
import dev.muster.core.shared.protocol.Moments;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.protocol.Severity;
import dev.muster.core.shared.protocol.SpecPart;
import dev.muster.core.shared.protocol.StepNumber;
import dev.muster.core.shared.protocol.StepRef;
import dev.muster.core.shared.tree.Gather;
import dev.muster.core.shared.tree.NodeSet;
import dev.muster.core.shared.view.ViewCodecs;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Fields;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Writes steps to the journal, and reads them back. */
final class StepFacts {
  private static final Codec<Set<Address>> NODES =
      Codec.TEXT.as(Address::name, Address::node).set();
  private static final Codec<StepState> VERDICT = Codec.of(StepState.class);

  /** A step that has ended has no progress. */
  record Stored(StepRecord record, @Nullable String reason, @Nullable Progress progress) {}

  @SuppressWarnings("ArrayRecordComponent") // The bytes are only handed on.
  private record Progress(
      @Nullable StepState verdict,
      long since,
      int signalsSent,
      List<Order.SendSignal> undelivered,
      Optional<Gather.Progress> results,
      Map<String, String> signalCauses,
      Optional<ExitStatus> abort,
      boolean launchArrived) {}

  /** Its spec has blanks for the parts that it names. */
  private record Launch(StepSpec spec, @Nullable Grant grant, List<UUID> parts) {}

  private StepFacts() {}

  static void save(StepMachine step, Journal journal) {
    StepStatus state = step.state();
    if (state instanceof Ended) {
      eraseLaunch(step.record.id, journal);
    }
    Progress progress = state instanceof Ended ? null : progressOf(step);
    Stored stored = new Stored(step.record, state.reason(), progress);
    journal.put(fact(step.record.id), layout(step.host.machine()), stored);
  }

  /** A numbered step's request and its part of the job. Those of the others follow from the job. */
  static void saveLaunch(StepMachine step, Journal journal) {
    if (step.record.id.number().isPresent() && journal.isKept()) {
      List<SpecPart> parts = step.host.parts().store(step.spec);
      byte[] spec =
          step.encodedSpec != null
              ? step.encodedSpec
              : Codecs.STEP_SPEC.toBytes(SpecPart.remove(parts, step.spec));
      step.encodedSpec = step.grant() == null ? spec : null;
      Launch launch = new Launch(step.spec, step.grant(), Lists.transform(parts, SpecPart::id));
      Codec<StepSpec> encoded =
          new Codec<>((same, out) -> Codec.REST.write(spec, out), Codecs.STEP_SPEC::read);
      journal.put(launchFact(step.record.id), launch(step.host, encoded), launch);
    }
  }

  static void erase(StepId id, Journal journal) {
    if (journal.isKept()) {
      journal.remove(fact(id));
      eraseLaunch(id, journal);
    }
  }

  private static void eraseLaunch(StepId id, Journal journal) {
    if (id.number().isPresent()) {
      journal.remove(launchFact(id));
    }
  }

  /** Makes the machine of a stored step that has not ended, and sets it going. */
  static StepMachine restore(StepHost host, Steps steps, Stored stored, Recovered all) {
    StepId id = stored.record.id;
    Progress progress = requireNonNull(stored.progress);
    Launch launch =
        id.number().isPresent()
            ? all.get(launchFact(id), launch(host, Codecs.STEP_SPEC))
            : new Launch(
                host.launchSpecs().implied(id, host.outline()),
                StepPlanner.implied(id, host),
                List.of());
    StepSpec spec = host.parts().resolve(launch.spec, launch.parts);
    Grant grant = launch.grant;
    long since = progress.since;
    long due =
        StepTransitions.after(
            since, grant == null ? launch.spec.maxWait() : launch.spec.timeLimit());
    long deadline = Moments.withGrace(due, host.machine());
    StepStatus state =
        grant == null
            ? new Pending(since, deadline)
            : progress.verdict == null
                ? new Running(grant, since, deadline, stored.reason)
                : new Completing(grant, since, progress.verdict, stored.reason, progress.abort);
    StepMachine step = new StepMachine(host, steps, stored.record, spec, state);
    step.launchArrived = progress.launchArrived;
    step.signalsSent = progress.signalsSent;
    step.signalCauses = progress.signalCauses;
    if (grant != null) {
      step.effects().recover(progress.results.orElseThrow(), progress.undelivered);
    }
    return step;
  }

  static Codec<Stored> layout(Machine machine) {
    return Codec.fields(
        f -> {
          Stored head = f.group(fields -> record(fields, machine));
          if (head.record.info().state().isEnded()) {
            return head;
          }
          Progress progress =
              f.field(progress(machine, head.record.ref), step -> requireNonNull(step.progress));
          return new Stored(head.record, head.reason, progress);
        });
  }

  private static Stored record(Fields<Stored> f, Machine machine) {
    StepInfo info = f.field(ViewCodecs.STEP, step -> step.record.info());
    StepRef ref = f.field(StepRef.CODEC, step -> step.record.ref);
    String reason = f.nullable(Codec.TEXT, Stored::reason);
    boolean streamsOutput = f.flag(step -> step.record.streamsOutput);
    boolean inputOnOffer = f.flag(step -> step.record.inputOnOffer);
    long streamedBytes = f.int64(step -> step.record.streamedBytes);
    Set<Address> lostNodes = f.field(NODES, step -> step.record.lostNodes);
    Optional<String> key =
        f.hasMore() ? f.optional(Codec.TEXT, step -> step.record.key) : Optional.empty();
    boolean isFunction = f.hasMore() && f.flag(step -> step.record.isFunction);
    return f.make(
        () -> {
          StepRecord record =
              new StepRecord(machine, info, ref, key, streamsOutput, inputOnOffer, isFunction);
          record.streamedBytes = streamedBytes;
          lostNodes.forEach(record::lose);
          return new Stored(record, reason, null);
        });
  }

  private static Codec<Progress> progress(Machine machine, StepRef ref) {
    Codec<Order.SendSignal> signal =
        Codec.fields(
            f ->
                new Order.SendSignal(
                    ref,
                    f.int32(Order.SendSignal::serial),
                    Signal.of(f.int32(order -> order.signal().number())),
                    f.flag(Order.SendSignal::tasksOnly),
                    ""));
    return Codec.fields(
        f ->
            new Progress(
                f.nullable(VERDICT, Progress::verdict),
                Moments.past(f, machine, Progress::since),
                f.int32(Progress::signalsSent),
                f.field(signal.list(), Progress::undelivered),
                f.optional(Gather.Progress.CODEC, Progress::results),
                f.added(Codec.MAP, Progress::signalCauses, Map.of()),
                f.added(Severity.STATUS.optional(), Progress::abort, Optional.empty()),
                f.hasMore() && f.flag(Progress::launchArrived)));
  }

  private static Progress progressOf(StepMachine step) {
    List<Order.SendSignal> undelivered = new ArrayList<>(0);
    for (Orders.Dispatch sent : step.orders) {
      if (!sent.isSettled() && sent.order() instanceof Order.SendSignal signal) {
        undelivered.add(signal);
      }
    }
    return new Progress(
        step.state() instanceof Completing early ? early.verdict() : null,
        step.state().since(),
        step.signalsSent,
        undelivered,
        Optional.ofNullable(step.results).map(Gather::progress),
        step.signalCauses,
        step.state() instanceof Completing early ? early.abort() : Optional.empty(),
        step.launchArrived);
  }

  private static Codec<Launch> launch(StepHost host, Codec<StepSpec> specs) {
    Codec<Grant> grant =
        Codec.fields(
            f -> {
              List<Integer> ranks =
                  f.field(Codec.INTS, it -> Lists.transform(it.shares(), Share::rank));
              Footprint footprint = f.field(Footprint.CODEC, Grant::footprint);
              int[] cpus = f.field(Codec.INT_ARRAY, Grant::heldCpus);
              int[] memoryMb = f.field(Codec.INT_ARRAY, Grant::heldMemoryMb);
              boolean gpus = f.flag(Grant::holdsGpus);
              return f.make(
                  () -> {
                    List<Share> shares = ranks.stream().map(host.shares()::get).toList();
                    int[] nodes = ranks.stream().mapToInt(host.nodes()::node).toArray();
                    return new Grant(shares, NodeSet.of(nodes), footprint, cpus, memoryMb, gpus);
                  });
            });
    return Codec.fields(
        f ->
            new Launch(
                f.field(specs, Launch::spec),
                f.nullable(grant, Launch::grant),
                f.added(SpecPart.IDS, Launch::parts, List.of())));
  }

  private static Fact fact(StepId id) {
    return Fact.Kind.STEP.of(id.job().value(), StepNumber.index(StepNumber.of(id)));
  }

  private static Fact launchFact(StepId id) {
    return Fact.Kind.STEP_LAUNCH.of(id.job().value(), fact(id).item());
  }
}
