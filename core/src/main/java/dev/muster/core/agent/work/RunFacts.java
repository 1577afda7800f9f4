package dev.muster.core.agent.work;

import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.protocol.Fields;
import dev.muster.core.shared.protocol.Moments;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.protocol.StepNumber;
import dev.muster.core.shared.tree.Position;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireException;
import dev.muster.core.shared.wire.WireReader;
import java.util.BitSet;

/** Writes a step's run on this node to the agent's journal, and reads it back. */
final class RunFacts {
  private RunFacts() {}

  static void saveOrder(StepRun run, Journal journal) {
    journal.put(
        fact(Fact.Kind.RUN_ORDER, run),
        out -> Order.CODEC.write(run.launch, out.putInt(run.position.rank())));
  }

  static void save(StepRun run, Machine machine, Journal journal) {
    if (run.phase == StepRun.Phase.GONE) {
      journal.remove(fact(Fact.Kind.RUN, run));
      journal.remove(fact(Fact.Kind.RUN_ORDER, run));
      return;
    }
    journal.put(
        fact(Fact.Kind.RUN, run),
        out -> {
          out.putBoolean(run.phase != StepRun.Phase.AWAITING_PROLOG);
          Codec.TEXT.optional().write(run.handle, out);
          Fields.putEnum(out, run.onceStarted);
          out.putBoolean(run.limitAt != StepRun.NO_LIMIT);
          if (run.limitAt != StepRun.NO_LIMIT) {
            Moments.put(out, machine, run.limitAt);
          }
          out.putBoolean(run.remarked)
              .putBoolean(run.failureTold)
              .putBoolean(run.reported)
              .putBoolean(run.stuck)
              .putBytes(run.signalsSeen.toByteArray())
              .putRecord(run.ledger::write)
              .putRecord(run.kill::write)
              .putString(run.announced)
              .putBoolean(run.epilogs.begun);
        });
  }

  static StepRun restore(AgentContext agent, JobWork job, WireReader order, WireReader in) {
    Position position = Position.direct(order.getInt());
    if (!(Order.CODEC.ifKnown().read(order).orElse(null) instanceof Order.Launch launch)) {
      throw new WireException("a step has no launch order");
    }
    StepRun run = new StepRun(agent, job, job.context(), launch, position);
    run.phase = in.getBoolean() ? StepRun.Phase.STARTING : StepRun.Phase.AWAITING_PROLOG;
    run.handle = Codec.TEXT.optional().read(in);
    run.onceStarted = Fields.getEnum(in, StepRun.Ending.class);
    run.limitAt = in.getBoolean() ? Moments.get(in, agent.machine) : StepRun.NO_LIMIT;
    run.remarked = in.getBoolean();
    run.failureTold = in.getBoolean();
    run.reported = in.getBoolean();
    run.stuck = in.getBoolean();
    run.signalsSeen.or(BitSet.valueOf(in.getBytes()));
    run.ledger.read(in.getRecord());
    run.kill.read(in.getRecord());
    run.announced = in.hasMore() ? in.getString() : "";
    run.epilogs.begun = in.hasMore() && in.getBoolean();
    return run;
  }

  private static Fact fact(Fact.Kind kind, StepRun run) {
    return kind.of(run.launch.attempt(), StepNumber.index(run.number()));
  }
}
