package dev.muster.core.agent.work;

import dev.muster.api.Wait;
import dev.muster.core.agent.uplink.NoticeQueue;
import dev.muster.core.agent.uplink.Waits;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.protocol.JobResult;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.NoticeFrame;
import dev.muster.core.shared.protocol.StepNumber;
import dev.muster.core.shared.tree.Position;
import dev.muster.core.shared.tree.StepResult;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One attempt's notices and results on their way to the controller. A result follows the notices
 * that explain it, so that the first cause is the first heard.
 */
final class WorkReports {
  /**
   * A step's result here. It is recoverable if its container could tell it to a later agent.
   *
   * @param returned what the job's function returned or threw, which no tree carries
   */
  record Report(
      long key,
      Position position,
      StepResult result,
      Optional<JobResult> returned,
      boolean recoverable) {}

  private final AgentContext agent;
  private final long attempt;
  private final Runnable onConfirmed;
  private final Set<Long> unconfirmed = new LinkedHashSet<>(2);
  private NoticeQueue.@Nullable Entry lastNotice;

  /** The result that is to leave with the release, until it has been confirmed by itself. */
  private @Nullable Report last;

  /** Runs while that result waits for the release with what its function returned. */
  private @Nullable Timer withheld;

  /** Whether the controller has asked for that result, perhaps before it was ready to be sent. */
  private boolean lastIsHurried;

  WorkReports(AgentContext agent, long attempt, Runnable onConfirmed) {
    this.agent = agent;
    this.attempt = attempt;
    this.onConfirmed = onConfirmed;
  }

  /** Whether the release has no result to wait for. */
  boolean areConfirmed() {
    return unconfirmed.size() == (last == null ? 0 : 1);
  }

  /** Whether its last result is to leave with the release. */
  boolean leavesWithRelease() {
    return last != null;
  }

  /** Whether the controller has a step's result, given that it has been reported. */
  boolean isConfirmed(long key) {
    return !unconfirmed.contains(key);
  }

  void tell(Notice notice) {
    follow(agent.notices.send(notice));
  }

  /** Has the results from now on wait for this notice. */
  void follow(NoticeQueue.@Nullable Entry notice) {
    lastNotice = notice;
  }

  /** A result that is not recoverable is stored before it is sent. */
  void report(Report report, boolean withRelease) {
    last = withRelease ? report : last;
    WorkFacts.saveResult(agent.journal, attempt, report);
    Runnable send = await(report);
    if (report.recoverable && withRelease) {
      agent.machine.loop().defer(send); // It has often left with the release by then.
    } else if (report.recoverable) {
      send.run();
    } else {
      agent.committer.urge();
      agent.committer.whenStored(send);
    }
  }

  /** Counts a result as unconfirmed, and returns what sends it. */
  Runnable await(Report report) {
    unconfirmed.add(report.key);
    return () -> {
      if (report.returned.isPresent() && report.equals(last)) {
        withheld = agent.machine.loop().after(agent.tree.patience(), this::stopWithholding);
      } else if (unconfirmed.contains(report.key)) {
        sendAfterNotices(report);
      }
      if (lastIsHurried) {
        hurry();
      }
    };
  }

  /**
   * Nothing of the attempt is left here. Gives the result that leaves with the release, or null.
   */
  @Nullable Report takeLast() {
    Report report = last;
    if (report != null) {
      forget(report.key);
      stopWithholding();
    }
    return report;
  }

  /** The controller is waiting, so the results bypass the relays. */
  void hurry() {
    lastIsHurried |= last != null;
    stopWithholding();
    List.copyOf(unconfirmed).forEach(agent.tree::hurry);
  }

  /** Unless it has left with the release, the result now takes the long path. */
  private void stopWithholding() {
    if (withheld != null) {
      withheld.cancel();
      withheld = null;
      Report report = last;
      last = null;
      if (report != null) {
        sendAfterNotices(report);
      }
    }
  }

  private void sendAfterNotices(Report report) {
    if (report.returned.filter(NoticeFrame::isLarge).isEmpty()) {
      sendNow(report);
      return;
    }
    Waits.Slot wait = agent.waits.slot(attempt, StepNumber.BATCH);
    Duration limit = agent.config().outputRetention();
    wait.until(
        Wait.Kind.RESULT, limit, "it will be sent out of turn", agent.notices::sendAllResults);
    agent.notices.inTurn(
        () -> {
          wait.clear();
          sendNow(report);
        });
  }

  private void sendNow(Report report) {
    report.returned.ifPresent(result -> tell(new Notice.Returned(attempt, result)));
    if (lastNotice == null) {
      send(report);
    } else {
      lastNotice.then(() -> send(report));
    }
  }

  private void send(Report report) {
    Runnable confirmed =
        () -> {
          forget(report.key);
          onConfirmed.run();
        };
    if (report.equals(last) && !lastIsHurried) {
      agent.tree.reportUnlessFinished(report.key, report.position, report.result, confirmed);
    } else if (unconfirmed.contains(report.key)) { // Or it has left with the release.
      agent.tree.report(report.key, report.position, report.result, confirmed);
    }
  }

  private void forget(long key) {
    last = last != null && last.key == key ? null : last;
    unconfirmed.remove(key);
    agent.journal.remove(Fact.Kind.RESULT.of(attempt, key));
  }
}
