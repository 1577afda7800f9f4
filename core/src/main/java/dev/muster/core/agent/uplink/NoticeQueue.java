package dev.muster.core.agent.uplink;

import com.google.common.collect.Iterables;
import dev.muster.api.spi.Address;
import dev.muster.core.shared.journal.AgentCommitter;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Repeater;
import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.protocol.Notice;
import dev.muster.core.shared.protocol.NoticeFrame;
import dev.muster.core.shared.tree.TreeSettings;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Frame;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Numbers notices, stores them, and repeats them until the controller has handled them. On a
 * reliable transport, nothing waits for the acknowledgement of a job's end, so that notice is
 * patient: it is repeated only once there is reason to doubt that it arrived.
 */
public final class NoticeQueue {
  /** The most that go out again at once; the rest follow as those are acknowledged. */
  private static final int MAX_REPEATED = 1024;

  private static final Fact LAST_SERIAL = Fact.Kind.OUTBOX.of(0);

  private final Machine machine;
  private final AgentCommitter committer;
  private final long instance;
  private final long lineage;
  private final Repeater repeater;
  private final Deque<Entry> unacknowledged = new ArrayDeque<>();
  private final Deque<Runnable> waitingResults = new ArrayDeque<>();

  /** The stored handovers that wait for others to share their packet. */
  private final List<Entry> lingering = new ArrayList<>(0);

  private Timer linger = Timer.NONE;
  private Runnable beforeWithdrawal = () -> {};
  private long lastResult;
  private long lastSerial;

  /** A number that is not stored could be given again by the next agent, so it is not sent. */
  private long lastStored;

  /** The last notice whose acknowledgement is due. Those after it are patient. */
  private long lastDue;

  /** A notice on its way. */
  public static final class Entry {
    private final long serial;
    private final Notice notice;
    private final List<Runnable> followers = new ArrayList<>(0);
    private boolean acknowledged;

    private Entry(long serial, Notice notice) {
      this.serial = serial;
      this.notice = notice;
    }

    public boolean isAcknowledged() {
      return acknowledged;
    }

    /** Runs an action once the controller has handled this notice and all before it. */
    public void then(Runnable action) {
      if (acknowledged) {
        action.run();
      } else {
        followers.add(action);
      }
    }
  }

  public NoticeQueue(Machine machine, AgentCommitter committer, long instance, long lineage) {
    this.machine = machine;
    this.committer = committer;
    this.instance = instance;
    this.lineage = lineage;
    this.repeater = new Repeater(machine, this::repeat);
    machine.onRefusal(peer -> expectAck());
  }

  /** Takes over what an earlier agent had yet to get through. It goes out on registration. */
  public void restore(Recovered stored) {
    lastSerial = stored.find(LAST_SERIAL, Codec.LONG).orElse(0L);
    lastStored = lastSerial;
    stored.forEach(
        Fact.Kind.NOTICE,
        Notice.CODEC,
        (fact, notice) -> unacknowledged.addLast(new Entry(fact.owner(), notice)));
    expectAck();
  }

  /** The notices that the controller may not have handled. */
  public List<Notice> pending() {
    return unacknowledged.stream().map(entry -> entry.notice).toList();
  }

  /** The last of those. */
  public @Nullable Entry last() {
    return unacknowledged.peekLast();
  }

  /** How many notices are unacknowledged, apart from patient ones that nothing else follows. */
  public int size() {
    return unacknowledged.size() - (int) (lastStored - Math.max(lastDue, oldest() - 1));
  }

  /**
   * Runs an action that sends a large result, once the one before is acknowledged. The controller
   * may need the releases behind a result to make room, and must not have to take many to get them.
   */
  public void inTurn(Runnable sendResult) {
    waitingResults.addLast(sendResult);
    sendResults(false);
  }

  /** Sends every large result that waits for its turn. */
  public void sendAllResults() {
    sendResults(true);
  }

  private void sendResults(boolean all) {
    while (!waitingResults.isEmpty() && (all || lastResult < oldest())) {
      lastResult = lastSerial + 1;
      waitingResults.removeFirst().run();
    }
  }

  /** Runs an action ahead of each notice that the node is drained, or that its agent leaves. */
  public void beforeWithdrawal(Runnable action) {
    beforeWithdrawal = action;
  }

  public Entry send(Notice notice) {
    return sendSoon(notice, 0);
  }

  /** A notice lingers for a moment, unless so many have gathered or another cannot wait. */
  public Entry sendSoon(Notice notice, int mostLingering) {
    if (notice instanceof Notice.Leaving || notice instanceof Notice.Hold) {
      beforeWithdrawal.run();
    }
    if (notice instanceof Notice.Leaving) {
      sendAllResults();
    }
    Entry entry = new Entry(++lastSerial, notice);
    unacknowledged.addLast(entry);
    committer.journal().put(Fact.Kind.NOTICE.of(entry.serial), Notice.CODEC, notice);
    committer.journal().put(LAST_SERIAL, Codec.LONG, entry.serial);
    committer.urge();
    committer.whenStored(
        () -> {
          lastStored = entry.serial;
          lingering.add(entry);
          if (lingering.size() >= mostLingering) {
            stopLingering();
          } else if (lingering.size() == 1) {
            linger =
                machine.loop().after(TreeSettings.linger(machine.config()), this::stopLingering);
          }
        });
    return entry;
  }

  /** Sends what lingers. Only the last asks for an acknowledgement, which covers them all. */
  public void stopLingering() {
    linger.cancel();
    linger = Timer.NONE;
    int count = lingering.size();
    boolean patient =
        count == 0
            || (count == 1
                && lingering.get(0).notice instanceof Notice.Finished
                && machine.hasReliableTransport());
    for (int i = 0; i < count; i++) {
      transmit(lingering.get(i), patient || i < count - 1);
    }
    lingering.clear();
    if (!patient) {
      expectAck();
    }
  }

  /** Runs an action once the controller has handled every notice so far. */
  public void afterAll(Runnable action) {
    if (unacknowledged.isEmpty()) {
      action.run();
    } else {
      unacknowledged.getLast().then(action);
      if (lastDue < lastStored) {
        repeat();
      }
    }
  }

  public void onAck(NoticeFrame.Ack ack) {
    if (ack.lineage() != lineage) {
      return;
    }
    while (!unacknowledged.isEmpty()
        && unacknowledged.getFirst().serial <= Math.min(ack.serial(), lastStored)) {
      Entry entry = unacknowledged.removeFirst();
      repeater.stop();
      committer.journal().remove(Fact.Kind.NOTICE.of(entry.serial));
      entry.acknowledged = true;
      entry.followers.forEach(Runnable::run);
    }
    if (ack.serial() == 0) {
      lastDue = lastStored;
    }
    sendResults(false);
    repeatWhileDue();
  }

  /** Repeats every notice that was sent so far, unless it is acknowledged soon. */
  void expectAck() {
    lastDue = lastStored;
    repeatWhileDue();
  }

  private void repeatWhileDue() {
    if (oldest() <= lastDue) {
      repeater.start();
    }
  }

  private long oldest() {
    return unacknowledged.isEmpty() ? lastSerial + 1 : unacknowledged.getFirst().serial;
  }

  public void repeat() {
    expectAck();
    long bytes = 0;
    for (Entry entry : Iterables.limit(unacknowledged, MAX_REPEATED)) {
      int result = NoticeFrame.resultBytes(entry.notice);
      if (entry.serial <= lastStored && (result == 0 || bytes < Frame.BATCH_BYTES)) {
        bytes += result;
        transmit(entry, false);
      }
    }
  }

  private void transmit(Entry entry, boolean patient) {
    machine.send(
        Address.CONTROLLER,
        new NoticeFrame(
                lineage, oldest(), entry.serial, Optional.of(entry.notice), instance, patient)
            .frame());
  }
}
