package dev.muster.core.agent.work;

import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.protocol.Culprit;
import dev.muster.core.shared.protocol.Fields;
import dev.muster.core.shared.protocol.JobOutline;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.tree.Position;
import dev.muster.core.shared.tree.Tally;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireReader;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;

/** Writes an attempt's work on this node to the agent's journal, and reads it back. */
final class WorkFacts {
  /** Step numbers are stored in blocks of this many, so that a step costs the same in any job. */
  private static final int STEPS_PER_BLOCK = 512;

  private static final Codec<Optional<Order.Terminate>> ENDING =
      Order.Terminate.CODEC.sized().optional();

  private WorkFacts() {}

  static void saveOutline(Journal journal, JobOutline outline) {
    journal.put(Fact.Kind.WORK_OUTLINE.of(outline.attempt()), JobOutline.CODEC, outline);
  }

  static void saveSeen(Journal journal, long attempt, BitSet seen, int index) {
    int block = index / STEPS_PER_BLOCK;
    journal.put(
        Fact.Kind.STEPS_SEEN.of(attempt, block),
        out ->
            out.putBytes(
                seen.get(block * STEPS_PER_BLOCK, (block + 1) * STEPS_PER_BLOCK).toByteArray()));
  }

  static void saveResult(Journal journal, long attempt, long key, int rank, Tally tally) {
    journal.put(
        Fact.Kind.RESULT.of(attempt, key),
        out ->
            out.putInt(rank)
                .putInt(tally.status())
                .putLong(tally.userMicros())
                .putLong(tally.systemMicros())
                .putLong(tally.maxRssKib())
                .putLong(tally.streamedBytes())
                .putLong(tally.culprit()));
  }

  static void save(JobWork work, Journal journal) {
    if (work.released) {
      journal.remove(Fact.Kind.WORK.of(work.attempt));
      journal.remove(Fact.Kind.WORK_OUTLINE.of(work.attempt));
      for (int block = 0; block * STEPS_PER_BLOCK < work.stepsSeen.length(); block++) {
        journal.remove(Fact.Kind.STEPS_SEEN.of(work.attempt, block));
      }
      return;
    }
    journal.put(
        Fact.Kind.WORK.of(work.attempt),
        out -> {
          Fields.putEnum(out, work.phase);
          ENDING.write(Optional.ofNullable(work.ending), out);
          out.putBoolean(work.hook != null && work.hook.mayHaveBegun())
              .putBoolean(work.pass.isAside())
              .putBoolean(work.hadSteps)
              .putBoolean(work.stuckTold)
              .putInt(work.unkillableHooks);
          Fields.putList(out, work.afterEpilog, Notice.CODEC::write);
        });
  }

  /** Reads an attempt, and returns what sets it going again. */
  static Runnable restore(AgentContext agent, JobWork work, WireReader in, Recovered stored) {
    work.phase = Fields.getEnum(in, JobWork.Phase.class);
    work.ending = ENDING.read(in).orElse(null);
    boolean inHook = in.getBoolean();
    boolean aside = in.getBoolean();
    work.hadSteps = in.getBoolean();
    work.stuckTold = in.getBoolean();
    boolean inUnkillableHook = in.getInt() > 0;
    work.afterEpilog.addAll(Fields.getList(in, Notice.CODEC::read));
    stored
        .find(Fact.Kind.WORK_OUTLINE.of(work.attempt))
        .ifPresent(outline -> work.describe(JobOutline.CODEC.read(outline)));
    stored.forEach(
        Fact.Kind.STEPS_SEEN,
        work.attempt,
        (fact, bits) ->
            BitSet.valueOf(bits.getBytes()).stream()
                .forEach(bit -> work.stepsSeen.set((int) fact.item() * STEPS_PER_BLOCK + bit)));
    stored.forEach(
        Fact.Kind.RUN,
        work.attempt,
        (fact, state) -> {
          StepRun step =
              RunFacts.restore(
                  agent,
                  work,
                  stored.get(Fact.Kind.RUN_ORDER.of(work.attempt, fact.item())),
                  state);
          work.steps.put(step.number(), step);
        });
    List<Runnable> reports = new ArrayList<>();
    stored.forEach(
        Fact.Kind.RESULT,
        work.attempt,
        (fact, result) -> {
          Position position = Position.direct(result.getInt());
          Tally tally =
              new Tally(
                  result.getInt(),
                  result.getLong(),
                  result.getLong(),
                  result.getLong(),
                  result.getLong(),
                  result.hasMore() ? result.getLong() : Culprit.NONE);
          work.unconfirmed.add(fact.item());
          reports.add(() -> work.send(fact.item(), position, tally));
        });
    return () -> {
      work.carryOn(inHook, aside, inUnkillableHook);
      reports.forEach(Runnable::run);
    };
  }
}
