package dev.muster.core.shared.stream;

import dev.muster.api.spi.Address;
import dev.muster.core.shared.loop.Loop;
import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.stream.StreamFrames.Data;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The reading end of one link of a stream: puts chunks in order, drops repeats, and acknowledges.
 */
final class Receiver {
  /** Twice the widest window. Only a broken sender goes beyond it, and is not listened to. */
  private static final long MAX_AHEAD = 32 << 20;

  /** Chunks that overtook others are kept up to about this size; the rest come again. */
  private static final long MAX_EARLY_BYTES = 1 << 20;

  private static final int CHUNK_OVERHEAD = 64;

  /**
   * A session's messages are small and many, so one acknowledgement serves all within this time.
   */
  private static final Duration ACK_DELAY = Duration.ofMillis(40);

  final long link;
  private final Peer peer;
  private final Consumer<Arrival> inOrder;
  private final Map<Long, Chunk> early = new HashMap<>();
  private long earlyBytes;
  private long received;
  private long consumed;
  private long acknowledged;

  /** The sender has asked to hear at once until this much is consumed. */
  private long urgentUntil;

  private boolean ackDeferred;
  private @Nullable Timer lateAck;

  /** A chunk that its sender keeps until it has been consumed. */
  record Arrival(Receiver by, Chunk chunk) {
    void consumed() {
      by.consumed = Math.max(by.consumed, chunk.next());
      by.acknowledgeSoon();
    }

    Address from() {
      return by.peer.address();
    }
  }

  Receiver(Peer peer, long link, Consumer<Arrival> inOrder) {
    this.peer = peer;
    this.link = link;
    this.inOrder = inOrder;
  }

  /** Takes a frame of its link. */
  void onData(Data data) {
    long base = data.base();
    Chunk chunk = data.chunk();
    if (base > received) { // An earlier receiver has consumed that much.
      received = base;
      early.clear();
      earlyBytes = 0;
    }
    consumed = Math.max(consumed, base);
    urgentUntil = data.urgent() ? Math.max(urgentUntil, chunk.next()) : urgentUntil;
    boolean wanted =
        chunk.start() == received || (chunk.start() > received && earlyBytes < MAX_EARLY_BYTES);
    if (wanted
        && chunk.start() < consumed + MAX_AHEAD
        && early.putIfAbsent(chunk.start(), chunk) == null) {
      earlyBytes += chunk.bytes().length + CHUNK_OVERHEAD;
    }
    boolean expected = chunk.start() == received;
    for (Chunk next; (next = early.remove(received)) != null; ) {
      earlyBytes -= next.bytes().length + CHUNK_OVERHEAD;
      received = next.next();
      inOrder.accept(new Arrival(this, next));
    }
    if (expected && peer.flow() != Flow.SESSION) {
      acknowledgeLater(); // Most chunks are consumed by then, and one frame says both.
    } else {
      acknowledgeSoon();
    }
  }

  private void acknowledgeLater() {
    if (lateAck == null) {
      lateAck = peer.machine().loop().after(ACK_DELAY, this::acknowledge);
    }
  }

  private void acknowledgeSoon() {
    Loop loop = peer.machine().loop();
    if (peer.flow() == Flow.SESSION && acknowledged >= urgentUntil) {
      acknowledgeLater();
    } else if (!ackDeferred) {
      ackDeferred = true;
      loop.defer(this::acknowledge);
    }
  }

  private void acknowledge() {
    if (lateAck != null) {
      lateAck.cancel();
      lateAck = null;
    }
    ackDeferred = false;
    acknowledged = consumed;
    peer.ack(link, received, consumed);
  }
}
