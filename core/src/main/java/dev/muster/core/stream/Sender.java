package dev.muster.core.stream;

import static java.util.Objects.requireNonNull;

import com.google.common.primitives.Longs;
import dev.muster.api.Channel;
import dev.muster.core.loop.Machine;
import dev.muster.core.loop.Repeater;
import dev.muster.core.wire.WireReader;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * The writing end of a stream. It sends no further than a window beyond what the reader has
 * consumed, and repeats what has not arrived. It takes whatever it is given: writers ask {@link
 * #hasRoom} first.
 */
final class Sender {
  private final Machine machine;
  private final Repeater repeater;
  private final Deque<Chunk> unsent = new ArrayDeque<>();
  private final Deque<Chunk> unconsumed = new ArrayDeque<>();
  private @Nullable Peer peer;
  private long written;
  private long received;
  private long consumed;
  private boolean ended;

  Sender(Machine machine) {
    this.machine = machine;
    this.repeater = new Repeater(machine, this::repeat);
  }

  boolean isAttached() {
    return peer != null;
  }

  boolean isAttachedTo(Peer reader) {
    return reader.equals(peer);
  }

  void attach(Peer reader) {
    peer = reader;
    sendWithinWindow();
  }

  boolean hasRoom() {
    return backlog() < machine.config().streamWindow();
  }

  long backlog() {
    return written - consumed;
  }

  /** Whether the reader has everything, the end included. */
  boolean isDelivered() {
    return ended && received == written;
  }

  void write(int rank, Channel channel, byte[] bytes) {
    if (!ended && bytes.length > 0) {
      add(new Chunk(written, rank, channel, bytes));
    }
  }

  void end() {
    if (!ended) {
      ended = true;
      add(new Chunk(written, 0, Channel.STDOUT, new byte[0]));
    }
  }

  void onAck(WireReader in) {
    long before = received + consumed;
    received = Longs.constrainToRange(in.getLong(), received, written);
    consumed = Longs.constrainToRange(in.getLong(), consumed, received);
    while (!unconsumed.isEmpty() && unconsumed.getFirst().nextOffset() <= consumed) {
      unconsumed.removeFirst();
    }
    if (received + consumed > before) {
      repeater.stop();
    }
    sendWithinWindow();
  }

  void close() {
    ended = true;
    unsent.clear();
    unconsumed.clear();
    consumed = written;
    received = written;
    repeater.stop();
  }

  private void add(Chunk chunk) {
    written = chunk.nextOffset();
    unsent.addLast(chunk);
    sendWithinWindow();
  }

  private void sendWithinWindow() {
    if (peer == null) {
      return;
    }
    long limit = consumed + machine.config().streamWindow();
    while (!unsent.isEmpty() && unsent.getFirst().offset() < limit) {
      unconsumed.addLast(unsent.removeFirst());
      peer.data(unconsumed.getLast());
    }
    if (!unconsumed.isEmpty()) {
      repeater.start();
    }
  }

  /**
   * The last chunk goes again even if it has arrived, to draw the credit that may have been lost.
   */
  private void repeat() {
    for (Chunk chunk : unconsumed) {
      if (chunk.offset() >= received || chunk.offset() == unconsumed.getLast().offset()) {
        requireNonNull(peer).data(chunk);
      }
    }
  }
}
