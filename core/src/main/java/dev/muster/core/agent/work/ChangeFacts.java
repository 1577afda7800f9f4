package dev.muster.core.agent.work;

import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.protocol.Change;
import dev.muster.core.shared.state.State;
import dev.muster.core.shared.wire.Codec;
import java.util.Optional;

/** The node's latest change as it is stored. */
record ChangeFacts(
    Change change, Change.Stage stage, int applied, boolean applying, boolean hookSucceeded) {
  private static final Fact FACT = Fact.Kind.CHANGE.of(0);

  private static final Codec<ChangeFacts> CODEC =
      Codec.fields(
          f -> {
            Change change = f.field(Change.CODEC, ChangeFacts::change);
            return new ChangeFacts(
                change,
                f.constant(Change.Stage.class, ChangeFacts::stage),
                f.int32(ChangeFacts::applied, 0, change.features().size()),
                f.flag(ChangeFacts::applying),
                f.flag(ChangeFacts::hookSucceeded));
          });

  static void save(Change change, ChangeStatus state, Journal journal) {
    if (!(state instanceof ChangeStatus.AtGate)) {
      int applied =
          state instanceof ChangeStatus.AtFeature at ? at.index() : change.features().size();
      boolean applying = state instanceof ChangeStatus.Applying;
      boolean succeeded = state instanceof ChangeStatus.AwaitingShutdown s && s.hookSucceeded();
      journal.put(
          FACT, CODEC, new ChangeFacts(change, state.stage(), applied, applying, succeeded));
    }
  }

  static Optional<ChangeRun> restore(AgentContext agent, Maintenance owner, Recovered stored) {
    return stored.find(FACT, CODEC).map(facts -> facts.toMachine(agent, owner));
  }

  private ChangeRun toMachine(AgentContext agent, Maintenance owner) {
    ChangeStatus state =
        switch (stage) {
          case WORKING ->
              applying ? new ChangeStatus.Applying(applied) : new ChangeStatus.Paused(applied);
          case GOING_DOWN ->
              hookSucceeded
                  ? new ChangeStatus.AwaitingShutdown(State.NO_DEADLINE, true)
                  : new ChangeStatus.Announcing(State.NO_DEADLINE);
          case ENDED -> new ChangeStatus.Ended();
        };
    return new ChangeRun(
        agent, owner, stage == Change.Stage.GOING_DOWN ? change.announce() : change, state);
  }
}
