package dev.muster.core.controller.step;

import dev.muster.api.JobSpec;
import dev.muster.api.Signal;
import dev.muster.api.StepId;
import dev.muster.api.StepState;
import dev.muster.core.controller.node.Share;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.protocol.Codecs;
import dev.muster.core.shared.protocol.Fields;
import dev.muster.core.shared.protocol.Footprint;
import dev.muster.core.shared.protocol.Moments;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.protocol.StepNumber;
import dev.muster.core.shared.tree.NodeSet;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** Writes steps to the journal, and reads them back. */
final class StepFacts {
  private static final Codec<Optional<StepState>> VERDICT = Codec.of(StepState.class).optional();

  private StepFacts() {}

  static Fact record(StepId id) {
    return Fact.Kind.STEP.of(id.job().value(), StepNumber.index(StepNumber.of(id)));
  }

  static Fact launch(StepId id) {
    return Fact.Kind.STEP_LAUNCH.of(id.job().value(), record(id).item());
  }

  /** A numbered step's request and its part of the job. Those of the others follow from the job. */
  static void saveLaunch(StepMachine step, Journal journal) {
    if (step.id.number().isPresent()) {
      journal.put(
          launch(step.id),
          out -> {
            Codecs.STEP_SPEC.write(step.spec, out);
            Fields.putOptional(out, Optional.ofNullable(step.grant), grant -> write(grant, out));
          });
    }
  }

  static void save(StepMachine step, StepHost host) {
    if (step.record.state.isEnded()) {
      host.journal().remove(launch(step.id));
    }
    host.journal()
        .put(
            record(step.id),
            out -> {
              out.putRecord(step.record::write);
              if (!step.record.state.isEnded()) {
                VERDICT.write(Optional.ofNullable(step.verdict), out);
                Moments.put(out, host.machine(), step.since);
                out.putInt(step.signalsSent);
                Fields.putList(
                    out,
                    step.undeliveredSignals(),
                    (signal, fields) ->
                        fields
                            .putInt(signal.serial())
                            .putInt(signal.signal().number())
                            .putBoolean(signal.tasksOnly()));
                Fields.putOptional(
                    out,
                    Optional.ofNullable(step.results),
                    results -> out.putRecord(results::write));
                Codec.MAP.write(step.signalCauses, out);
              }
            });
  }

  /** Reads the rest of a step that has not ended, and sets it going again. */
  static StepMachine restore(
      StepHost host, Steps steps, StepRecord record, Recovered stored, WireReader in) {
    JobSpec job = host.outline().spec();
    StepId id = record.id;
    StepMachine step;
    if (id.number().isPresent()) {
      WireReader launch = stored.get(launch(id));
      step = new StepMachine(host, steps, record, Codecs.STEP_SPEC.read(launch));
      step.grant = launch.getBoolean() ? readGrant(host, launch) : null;
    } else {
      step =
          new StepMachine(
              host, steps, record, id.isBatch() ? StepSpecs.batch(job) : StepSpecs.extern(job));
      step.grant =
          id.isBatch()
              ? StepPlanner.firstNodes(host, 1, 1)
              : StepPlanner.firstNodes(host, host.shares().size(), 0);
    }
    step.verdict = VERDICT.read(in).orElse(null);
    step.since = Moments.getPast(in, host.machine());
    step.signalsSent = in.getInt();
    List<Order.SendSignal> signals =
        Fields.getList(
            in,
            fields ->
                new Order.SendSignal(
                    record.ref,
                    fields.getInt(),
                    Signal.of(fields.getInt()),
                    fields.getBoolean(),
                    ""));
    WireReader progress = in.getBoolean() ? in.getRecord() : null;
    if (in.hasMore()) {
      step.signalCauses.putAll(Codec.MAP.read(in));
    }
    step.carryOn(signals, progress);
    return step;
  }

  private static void write(Grant grant, WireWriter out) {
    out.putInts(grant.shares().stream().mapToInt(Share::rank).toArray());
    Footprint.CODEC.write(grant.footprint(), out);
    out.putInts(grant.heldCpus()).putInts(grant.heldMemoryMb()).putBoolean(grant.holdsGpus());
  }

  private static Grant readGrant(StepHost host, WireReader in) {
    int[] ranks = in.getInts();
    return new Grant(
        Arrays.stream(ranks).mapToObj(host.shares()::get).toList(),
        NodeSet.of(Arrays.stream(ranks).map(host.nodes()::node).toArray()),
        Footprint.CODEC.read(in),
        in.getInts(),
        in.getInts(),
        in.getBoolean());
  }
}
