package dev.muster.core.shared.stream;

import dev.muster.api.Channel;
import dev.muster.api.JobSpec;
import dev.muster.api.spi.Address;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Plugins;
import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.stream.Chunk.Pipe;
import dev.muster.core.shared.stream.StreamFrames.Ack;
import dev.muster.spi.proctrack.Container;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The streamed output of one step's tasks on this node. */
public final class StepOutput {
  private final Machine machine;
  private final NodeStreams streams;
  private final long key;
  private final JobSpec job;
  private final Sender sender;
  private final Map<Pipe, Progress> pipes = new LinkedHashMap<>();
  private final List<Runnable> blocked = new ArrayList<>();
  private @Nullable Container container;
  private @Nullable Runnable whenDelivered;
  private Timer retention = Timer.NONE;
  private long readerInstance;
  private long bytesWritten;
  private long bytesDelivered;
  private long overdraftUntil;
  private long unreadAllowance;
  private boolean ended;
  private boolean discarded;

  private static final class Progress {
    long written;
    long delivered;
  }

  StepOutput(Machine machine, NodeStreams streams, long key, JobSpec job) {
    this.job = job;
    this.machine = machine;
    this.streams = streams;
    this.key = key;
    this.sender = new Sender(machine, this::consumed);
  }

  /** Tells this container, from now on, what it need no longer keep. */
  public void connect(Container tasks) {
    container = tasks;
    pipes.forEach(this::tellContainer);
  }

  /** The container is about to be destroyed. */
  public void disconnect() {
    container = null;
  }

  /** All that the tasks wrote, so that the reader can tell whether it got everything. */
  public long bytesWritten() {
    return bytesWritten;
  }

  /** What a task has written to one channel, before a restart too. */
  public long bytesWritten(int rank, Channel channel) {
    return progressOf(new Pipe(rank, channel)).written;
  }

  public boolean isBlocked() {
    return !blocked.isEmpty();
  }

  /** An earlier agent has delivered this much of a task's channel. */
  public void resumeAt(int rank, Channel channel, long offset) {
    Progress progress = progressOf(new Pipe(rank, channel));
    bytesWritten += offset - progress.written;
    bytesDelivered += offset - progress.delivered;
    progress.written = offset;
    progress.delivered = offset;
  }

  /** Takes the bytes, and calls back when the task may write more. */
  public void write(int rank, Channel channel, byte[] bytes, Runnable resume) {
    Pipe pipe = new Pipe(rank, channel);
    Progress progress = progressOf(pipe);
    sender.write(rank, channel, progress.written, bytes);
    progress.written += bytes.length;
    bytesWritten += bytes.length;
    if (discarded) {
      delivered(pipe, progress.written);
    }
    blocked.add(resume);
    resumeIfRoom();
  }

  /** Takes this much in all while there is no reader, whatever the window. */
  public void allowUnread(long bytes) {
    unreadAllowance = bytes;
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
    // The step's result tells the reader that there was nothing. One who asks again hears "gone".
    if (discarded || bytesWritten == 0) {
      discard();
      return;
    }
    sender.end(bytesWritten);
    resumeIfRoom();
    keepForTheReader();
    streams.retain(this, sender.backlog());
  }

  /** Calls back, once, when all that was written has been consumed or dropped. */
  public void whenDelivered(Runnable action) {
    whenDelivered = action;
    announceDelivery();
  }

  /** Sends to the reader that the launch has named, unless one has attached already. */
  public void attachAnnounced(Address reader) {
    if (!sender.isAttached()) {
      sender.attach(new Peer(machine, reader, key, Flow.OUTPUT), streams.instance);
    }
  }

  boolean isReadBy(Peer reader) {
    return sender.isAttachedTo(reader);
  }

  void attach(Peer reader, long instance) {
    boolean again = isReadBy(reader);
    if (!again && (sender.isAttached() || !Ownership.permitsStreams(reader.address(), job))) {
      reader.gone();
      return;
    }
    if (again) { // A reader asks again to learn whether this node is there.
      reader.attached(streams.instance, /* terminal= */ false);
    }
    if (!again || instance != readerInstance) {
      readerInstance = instance;
      sender.attach(reader, streams.instance);
    }
  }

  void onAck(Ack ack) {
    sender.onAck(ack);
    if (sender.isDelivered()) {
      discard();
    } else if (ended) {
      keepForTheReader();
    }
    resumeIfRoom();
    announceDelivery();
  }

  /** Drops what is buffered, and whatever is written from now on. */
  void discard() {
    discarded = true;
    sender.close();
    retention.cancel();
    streams.remove(key, this);
    pipes.forEach((pipe, progress) -> delivered(pipe, progress.written));
    resumeIfRoom();
    announceDelivery();
  }

  private Progress progressOf(Pipe pipe) {
    return pipes.computeIfAbsent(pipe, first -> new Progress());
  }

  private void consumed(Chunk chunk) {
    if (!chunk.isEnd()) {
      delivered(chunk.pipe(), chunk.offset() + chunk.bytes().length);
    }
  }

  private void delivered(Pipe pipe, long bytes) {
    Progress progress = progressOf(pipe);
    if (bytes > progress.delivered) {
      bytesDelivered += bytes - progress.delivered;
      progress.delivered = bytes;
      tellContainer(pipe, progress);
    }
  }

  private void tellContainer(Pipe pipe, Progress progress) {
    if (container != null && progress.delivered > 0) {
      Container tasks = container;
      Plugins.tell(
          "A container's delivered",
          () -> tasks.delivered(pipe.rank(), pipe.channel(), progress.delivered));
    }
  }

  private void announceDelivery() {
    Runnable action = whenDelivered;
    if (action != null && bytesDelivered == bytesWritten) {
      whenDelivered = null;
      action.run();
    }
  }

  private void keepForTheReader() {
    retention.cancel();
    retention = machine.loop().after(machine.config().outputRetention(), this::discard);
  }

  private void resumeIfRoom() {
    boolean allowed = bytesWritten <= unreadAllowance && !sender.isAttached();
    if (sender.hasRoom() || ended || bytesWritten < overdraftUntil || allowed) {
      List<Runnable> resumed = List.copyOf(blocked);
      blocked.clear();
      resumed.forEach(Runnable::run);
    }
  }
}
