package dev.muster.core.agent.work;

import dev.muster.core.agent.uplink.Outbox;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.tree.Position;
import dev.muster.core.shared.tree.Tally;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One attempt's notices and results on their way to the controller. A result follows the notices
 * that explain it, so that the first cause is the first heard.
 */
final class WorkReports {
  private final AgentContext agent;
  private final long attempt;
  private final Runnable onConfirmed;
  private final Set<Long> unconfirmed = new LinkedHashSet<>(2);
  private Outbox.@Nullable Entry lastNotice;

  WorkReports(AgentContext agent, long attempt, Runnable onConfirmed) {
    this.agent = agent;
    this.attempt = attempt;
    this.onConfirmed = onConfirmed;
  }

  boolean areConfirmed() {
    return unconfirmed.isEmpty();
  }

  void tell(Notice notice) {
    follow(agent.outbox.send(notice));
  }

  /** Has the results from now on wait for this notice. */
  void follow(Outbox.@Nullable Entry notice) {
    lastNotice = notice;
  }

  /** A result is stored before it is sent, unless a container could tell it to a later agent. */
  void report(long key, Position position, Tally tally, boolean recoverable) {
    WorkFacts.saveResult(agent.journal, attempt, key, position.rank(), tally);
    Runnable send = await(key, position, tally);
    if (recoverable) {
      send.run();
    } else {
      agent.notebook.urge();
      agent.notebook.whenStored(send);
    }
  }

  /** Counts a result as unconfirmed, and returns what sends it. */
  Runnable await(long key, Position position, Tally tally) {
    unconfirmed.add(key);
    Runnable send = () -> agent.tree.report(key, position, tally, () -> confirmed(key));
    return () -> {
      if (lastNotice == null) {
        send.run();
      } else {
        lastNotice.then(send);
      }
    };
  }

  /** The controller is waiting, so the results bypass the relays. */
  void hurry() {
    List.copyOf(unconfirmed).forEach(agent.tree::hurry);
  }

  private void confirmed(long key) {
    unconfirmed.remove(key);
    agent.journal.remove(Fact.Kind.RESULT.of(attempt, key));
    onConfirmed.run();
  }
}
