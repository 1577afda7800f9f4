package dev.muster.core.controller.node;

import dev.muster.api.NodePhase;
import dev.muster.api.spi.Address;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.protocol.FrameType;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.NoticeFrame;
import dev.muster.core.shared.wire.Frame;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;

/** Takes each agent's notices once and in order, and passes them to whom they concern. */
public final class Notices {
  /** Notices that overtook others by more than this are dropped; the agent repeats them. */
  private static final int MAX_AHEAD = 4096;

  private final NodeLifecycle lifecycle;
  private final Orders orders;

  Notices(NodeLifecycle lifecycle, Orders orders) {
    this.lifecycle = lifecycle;
    this.orders = orders;
  }

  public void onNotice(Node node, NoticeFrame frame) {
    Session session = node.session;
    long sender = frame.instance();
    if (sender != session.instance
        && (frame.lineage() == session.lineage || sender == node.claims.refused)) {
      return; // A successor repeats it once it is registered, and a clone's must not count.
    }
    if (session.id == 0 || frame.lineage() != session.lineage) {
      node.note("ignored a report from an agent that is not the registered one");
      node.session.probeOnce();
      return;
    }
    session.handledUpTo(frame.oldest() - 1, true);
    if (frame.serial() == session.noticesHandled + 1 && session.earlyNotices.isEmpty()) {
      take(node, frame.serial(), frame.notice());
    } else if (frame.serial() <= session.noticesHandled + MAX_AHEAD) {
      session.keepEarly(frame.serial(), frame.notice());
    }
    while (!session.earlyNotices.isEmpty()
        && session.earlyNotices.firstKey() <= session.noticesHandled + 1) {
      Map.Entry<Long, Optional<Notice>> next = session.earlyNotices.pollFirstEntry();
      take(node, next.getKey(), next.getValue());
    }
    orders.acknowledge(
        node, new NoticeFrame.Ack(session.lineage, session.noticesHandled), frame.patient());
  }

  private void take(Node node, long serial, Optional<Notice> notice) {
    if (serial > node.session.noticesHandled && node.phase() != NodePhase.RETIRED) {
      node.session.handledUpTo(serial, notice.isEmpty() || !mayRepeat(notice.get()));
      if (notice.isPresent()) {
        handle(node, notice.get());
      }
    }
  }

  /**
   * The controller cannot take a frame now, and drops it. An agent does not repeat a patient notice
   * by itself, so it is told to, once the controller speaks again.
   */
  public void onDropped(Address from, Frame frame) {
    NoticeFrame dropped = frame.type() == FrameType.NOTICE ? frame.read(NoticeFrame.CODEC) : null;
    if (dropped != null && dropped.patient()) {
      lifecycle.machine.send(from, new NoticeFrame.Ack(dropped.lineage(), 0).frame());
    }
  }

  /**
   * Whether a notice is a result that can wait for those of unfinished jobs to leave. It cannot if
   * it holds up a notice that one of them may need.
   */
  public boolean canHoldBack(Node node, NoticeFrame frame) {
    return frame.notice().filter(Notices::isResult).isPresent()
        && frame.serial() > node.session.noticesHandled
        && node.session.earlyNotices.values().stream()
            .flatMap(Optional::stream)
            .allMatch(behind -> canWait(node, behind));
  }

  /**
   * Leaves a notice on its node for lack of room. A result that has waited too long is given up
   * with its attempt instead, and then this is false, since its notice no longer needs any room.
   */
  public boolean holdBack(Node node, NoticeFrame frame) {
    Share share =
        frame
            .notice()
            .filter(notice -> isResult(notice) && frame.serial() > node.session.noticesHandled)
            .map(result -> node.shares.of(((Notice.OfAttempt) result).attempt()))
            .orElse(null);
    if (share == null || share.tenant == null) {
      return true;
    }
    long now = lifecycle.machine.now();
    Duration limit = lifecycle.machine.config().outputRetention();
    share.resultHeldSince = Math.min(share.resultHeldSince, now);
    if (now - share.resultHeldSince < limit.toNanos()) {
      return true;
    }
    share.tenant.evict("the controller had no room for its result within " + Text.duration(limit));
    return false;
  }

  private static boolean isResult(Notice notice) {
    return NoticeFrame.resultBytes(notice) > 0;
  }

  private static boolean canWait(Node node, Notice notice) {
    if (!(notice instanceof Notice.OfAttempt report)) {
      return false;
    }
    Share share = node.shares.of(report.attempt());
    return share == null || share.tenant == null || !share.tenant.hasResult();
  }

  /** A release does nothing when it is handled again, so a healthy job need not store its node. */
  private static boolean mayRepeat(Notice notice) {
    return notice instanceof Notice.Released || Notice.finishOf(notice) != null;
  }

  private void handle(Node node, Notice notice) {
    if (notice instanceof Notice.Finished finished) {
      finished(node, finished);
    } else if (notice instanceof Notice.Handover handover) {
      finished(node, handover.finished());
      Staging successor = node.staged.get(handover.successor());
      if (successor != null) {
        successor.started(handover.waited());
        node.advance();
      }
    } else if (notice instanceof Notice.OfAttempt report) {
      handleReport(node, report);
    } else if (notice instanceof Notice.Captured captured) {
      node.keepEvidence(node.shares.of(captured.attempt()), captured.summary(), captured.text());
    } else if (notice instanceof Notice.Hold hold) {
      node.holds.placeForAgent(hold);
    } else if (notice instanceof Notice.Unhold unhold) {
      node.holds.liftForAgent(unhold);
    } else if (notice instanceof Notice.Leaving leaving) {
      agentLeaving(node, leaving);
    }
  }

  private void finished(Node node, Notice.Finished finished) {
    Share share = node.shares.of(finished.attempt());
    if (share != null) {
      share.finished = true;
      share.couldHandOver = finished.returned().filter(NoticeFrame::isLarge).isEmpty();
    }
    finished
        .returned()
        .ifPresent(result -> handleReport(node, new Notice.Returned(finished.attempt(), result)));
    orders.onFinished(finished, () -> handleReport(node, new Notice.Released(finished.attempt())));
  }

  /** The notice may be an earlier agent's, which its successor has taken over and passed on. */
  private static void agentLeaving(Node node, Notice.Leaving notice) {
    if (notice.instance() == node.session.instance) {
      node.session.agentLeaving(notice.absence());
      node.raise((state, in) -> NodeTransitions.agentLeaving(state, notice.killsJobs(), in));
      if (notice.absence() != 0) {
        node.lifecycle.watch(node);
      }
    } else if (notice.killsJobs()) {
      String fault = node.name() + " lost its jobs when its agent was stopped";
      node.startedShares().forEach(share -> share.vacate(fault));
      node.loseStaged(fault, false);
    }
  }

  private void handleReport(Node node, Notice.OfAttempt report) {
    Share share = node.shares.of(report.attempt());
    if (share == null) {
      Staging unstarted =
          report instanceof Notice.Released ? node.staged.get(report.attempt()) : null;
      if (unstarted != null) {
        unstarted.returned();
        node.advance();
      } else if (report instanceof Notice.Released && node.session.dropStray(report.attempt())) {
        lifecycle.table.refresh(node);
      }
    } else if (report instanceof Notice.Released || report instanceof Notice.Stuck) {
      lifecycle.released(share, report instanceof Notice.Stuck);
    } else if (share.tenant == null) {
      node.note("ignored a late report on an attempt of job " + share.job + " that is over");
    } else if (report instanceof Notice.PrologDone done) {
      share.tenant.prologDone(share, done.failure());
    } else if (report instanceof Notice.StepTrouble trouble) {
      if (trouble.trouble() == Notice.Trouble.MISPLACED && node.phase() == NodePhase.UP) {
        // The heartbeat that says what it can run now may be lost, and the job would come back.
        node.session.demandProof();
        lifecycle.table.refresh(node);
      }
      share.tenant.stepTrouble(share, trouble);
    } else if (report instanceof Notice.Returned returned) {
      share.resultHeldSince = Long.MAX_VALUE;
      share.tenant.returned(share, returned.result());
    } else if (report instanceof Notice.Reported reported) {
      share.tenant.reported(share, reported);
    }
  }
}
