package dev.muster.core.stream;

import dev.muster.core.wire.WireReader;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/** The reading end of a stream: puts chunks in order, drops repeats, and acknowledges. */
final class Receiver {
  /** Twice the widest window. Only a broken sender goes beyond it, and is not listened to. */
  private static final long MAX_AHEAD = 32 << 20;

  /** Chunks that overtook others are kept up to about this size; the rest come again. */
  private static final long MAX_EARLY_BYTES = 1 << 20;

  private static final int CHUNK_OVERHEAD = 64;

  private final Peer peer;
  private final Consumer<Chunk> inOrder;
  private final Map<Long, Chunk> early = new HashMap<>();
  private long earlyBytes;
  private long received;
  private long consumed;
  private boolean ackDeferred;

  Receiver(Peer peer, Consumer<Chunk> inOrder) {
    this.peer = peer;
    this.inOrder = inOrder;
  }

  void onData(WireReader in) {
    Chunk chunk = Chunk.read(in);
    boolean wanted =
        chunk.offset() == received || (chunk.offset() > received && earlyBytes < MAX_EARLY_BYTES);
    if (wanted
        && chunk.offset() < consumed + MAX_AHEAD
        && early.putIfAbsent(chunk.offset(), chunk) == null) {
      earlyBytes += chunk.bytes().length + CHUNK_OVERHEAD;
    }
    for (Chunk next; (next = early.remove(received)) != null; ) {
      earlyBytes -= next.bytes().length + CHUNK_OVERHEAD;
      received = next.nextOffset();
      inOrder.accept(next);
    }
    acknowledgeSoon();
  }

  void consumed(Chunk chunk) {
    consumed = chunk.nextOffset();
    acknowledgeSoon();
  }

  private void acknowledgeSoon() {
    if (!ackDeferred) {
      ackDeferred = true;
      peer.machine()
          .loop()
          .defer(
              () -> {
                ackDeferred = false;
                peer.ack(received, consumed);
              });
    }
  }
}
