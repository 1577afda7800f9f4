package dev.muster.core.agent.work;

import dev.muster.core.agent.uplink.NoticeQueue;
import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.tree.TreeSettings;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * Attempts that are over, and keep their places for launches that are on their way.
 *
 * <p>A node that is faster than its controller runs out of staged launches. The controller answers
 * handovers with more, and that costs it far less than to place a job in each free place. So an
 * attempt waits for that answer, but no longer than a handover may linger.
 */
final class Vacancies {
  private final AgentContext agent;
  private final StagedLaunches staged;
  private final Deque<JobWork> waiting = new ArrayDeque<>(0);
  private NoticeQueue.@Nullable Entry lastHandover;
  private Timer deadline = Timer.NONE;

  Vacancies(AgentContext agent, StagedLaunches staged) {
    this.agent = agent;
    this.staged = staged;
  }

  void handedOver(NoticeQueue.Entry handover) {
    lastHandover = handover;
  }

  /** Whether an attempt that is over should wait. */
  boolean keeps(JobWork work) {
    return work.line != 0
        && !work.hasKeptPlace
        && staged.attempts().isEmpty()
        && lastHandover != null
        && !lastHandover.isAcknowledged();
  }

  void add(JobWork work) {
    work.hasKeptPlace = true;
    work.keepsPlace = true;
    waiting.addLast(work);
    if (deadline == Timer.NONE && lastHandover != null) {
      agent.notices.stopLingering();
      deadline = agent.machine.loop().after(TreeSettings.linger(agent.config()), this::releaseAll);
      // The launches come behind the acknowledgement, in the same packet.
      lastHandover.then(() -> agent.machine.loop().defer(this::releaseAll));
    }
  }

  /** A launch has come. */
  void releaseOne() {
    JobWork work = waiting.pollFirst();
    if (waiting.isEmpty()) {
      deadline.cancel();
      deadline = Timer.NONE;
    }
    if (work != null) {
      work.keepsPlace = false;
      work.advance();
    }
  }

  void releaseAll() {
    while (!waiting.isEmpty()) {
      releaseOne();
    }
  }
}
