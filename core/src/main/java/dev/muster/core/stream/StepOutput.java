package dev.muster.core.stream;

import dev.muster.api.Channel;
import dev.muster.api.JobSpec;
import dev.muster.core.loop.Machine;
import dev.muster.core.loop.Timer;
import dev.muster.core.wire.WireReader;
import java.util.ArrayList;
import java.util.List;

/** The streamed output of one step's tasks on this node. */
public final class StepOutput {
  private final Machine machine;
  private final NodeStreams streams;
  private final long key;
  private final JobSpec job;
  private final Sender sender;
  private final List<Runnable> blocked = new ArrayList<>();
  private Timer retention = Timer.NONE;
  private long bytesWritten;
  private long overdraftUntil;
  private boolean ended;

  StepOutput(Machine machine, NodeStreams streams, long key, JobSpec job) {
    this.job = job;
    this.machine = machine;
    this.streams = streams;
    this.key = key;
    this.sender = new Sender(machine);
  }

  /** All that the tasks wrote, so that the reader can tell whether it got everything. */
  public long bytesWritten() {
    return bytesWritten;
  }

  public boolean isBlocked() {
    return !blocked.isEmpty();
  }

  /** Takes the bytes, and calls back when the task may write more. */
  public void write(int rank, Channel channel, byte[] bytes, Runnable resume) {
    bytesWritten += bytes.length;
    sender.write(rank, channel, bytes);
    blocked.add(resume);
    resumeIfRoom();
  }

  /** Takes this much beyond the window, so that tasks that are gone need no reader to finish. */
  public void allowOverdraft(long bytes) {
    overdraftUntil = bytesWritten + bytes;
    resumeIfRoom();
  }

  public void end() {
    if (ended) {
      return;
    }
    ended = true;
    if (sender.isDelivered() || (bytesWritten == 0 && !sender.isAttached())) {
      discard();
      return;
    }
    sender.end();
    resumeIfRoom();
    keepForTheReader();
    streams.retain(this, sender.backlog());
  }

  boolean isReadBy(Peer reader) {
    return sender.isAttachedTo(reader);
  }

  void attach(Peer reader) {
    if (isReadBy(reader)) {
      reader.attached(false);
    } else if (sender.isAttached() || !Ownership.permits(reader.address(), job)) {
      reader.gone(false);
    } else {
      reader.attached(false);
      sender.attach(reader);
    }
  }

  void onAck(WireReader in) {
    sender.onAck(in);
    if (sender.isDelivered()) {
      discard();
    } else if (ended) {
      keepForTheReader();
    }
    resumeIfRoom();
  }

  /** Drops what is buffered, and whatever is written from now on. */
  void discard() {
    sender.close();
    retention.cancel();
    streams.remove(key, this);
    resumeIfRoom();
  }

  private void keepForTheReader() {
    retention.cancel();
    retention = machine.loop().after(machine.config().outputRetention(), this::discard);
  }

  private void resumeIfRoom() {
    if (sender.hasRoom() || ended || bytesWritten < overdraftUntil) {
      List<Runnable> resumed = List.copyOf(blocked);
      blocked.clear();
      resumed.forEach(Runnable::run);
    }
  }
}
