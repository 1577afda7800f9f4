package dev.muster.core.uplink;

import dev.muster.api.spi.Address;
import dev.muster.core.loop.Machine;
import dev.muster.core.loop.Repeater;
import dev.muster.core.protocol.Notice;
import dev.muster.core.protocol.NoticeFrame;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/** Numbers notices and repeats them until the controller has handled them. */
public final class Outbox {
  /** The most that go out again at once; the rest follow as those are acknowledged. */
  private static final int MAX_REPEATED = 1024;

  private final Machine machine;
  private final long instance;
  private final Repeater repeater;
  private final Deque<Entry> unacknowledged = new ArrayDeque<>();
  private long lastSerial;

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

    /** Runs an action once the controller has handled this notice and all before it. */
    public void then(Runnable action) {
      if (acknowledged) {
        action.run();
      } else {
        followers.add(action);
      }
    }
  }

  public Outbox(Machine machine, long instance) {
    this.machine = machine;
    this.instance = instance;
    this.repeater = new Repeater(machine, this::repeat);
  }

  public int size() {
    return unacknowledged.size();
  }

  public Entry send(Notice notice) {
    Entry entry = new Entry(++lastSerial, notice);
    unacknowledged.addLast(entry);
    transmit(entry);
    repeater.start();
    return entry;
  }

  /** Runs an action once the controller has handled every notice so far. */
  public void afterAll(Runnable action) {
    if (unacknowledged.isEmpty()) {
      action.run();
    } else {
      unacknowledged.getLast().then(action);
    }
  }

  public void onAck(NoticeFrame.Ack ack) {
    if (ack.instance() != instance) {
      return;
    }
    while (!unacknowledged.isEmpty() && unacknowledged.getFirst().serial <= ack.serial()) {
      Entry entry = unacknowledged.removeFirst();
      repeater.stop();
      entry.acknowledged = true;
      entry.followers.forEach(Runnable::run);
    }
    if (!unacknowledged.isEmpty()) {
      repeater.start();
    }
  }

  public void repeat() {
    unacknowledged.stream().limit(MAX_REPEATED).forEach(this::transmit);
  }

  private void transmit(Entry entry) {
    long oldest = unacknowledged.getFirst().serial;
    machine.send(
        Address.CONTROLLER, NoticeFrame.encode(instance, oldest, entry.serial, entry.notice));
  }
}
