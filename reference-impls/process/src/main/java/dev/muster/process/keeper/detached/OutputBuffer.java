package dev.muster.process.keeper.detached;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * One channel's output in a keeper, from the first byte that no reader has. An agent gets one chunk
 * at a time, and the pipe is read only when the agent has had them all and wants more.
 */
final class OutputBuffer {
  /**
   * When all channels together hold more than this, a channel reads its pipe only if it is empty.
   */
  private static final long MAX_KEPT_BYTES = 256 << 20;

  /** The heap that a chunk takes beyond its bytes. */
  private static final int CHUNK_OVERHEAD = 32;

  private final String container;
  private final StreamId id;
  private final AtomicLong keptByAll;
  private final Deque<byte[]> sent = new ArrayDeque<>(2);
  private final Deque<byte[]> unsent = new ArrayDeque<>(2);
  private CompletableFuture<Void> room = new CompletableFuture<>();
  private @Nullable Connection agent;

  /** The position in the stream at which the first kept chunk begins. */
  private long offset;

  private long delivered;
  private boolean agentHasRoom;
  private boolean ended;
  private boolean endTold;

  OutputBuffer(String container, StreamId id, AtomicLong keptByAll) {
    this.container = container;
    this.id = id;
    this.keptByAll = keptByAll;
  }

  /** Completes when the pipe may be read again. */
  synchronized CompletionStage<Void> add(byte[] chunk) {
    unsent.add(chunk);
    keptByAll.addAndGet(chunk.length + CHUNK_OVERHEAD);
    room = new CompletableFuture<>();
    advance();
    return room;
  }

  /** If an exit is still to be told, as it is when a task ends, this shares its write. */
  synchronized void end(boolean beforeExit) {
    ended = true;
    advance(beforeExit);
  }

  /** An end shares the write of an exit that follows at once. */
  synchronized void attach(Connection next, boolean beforeExit) {
    while (!sent.isEmpty()) {
      unsent.addFirst(sent.removeLast());
    }
    if (delivered > offset && !unsent.isEmpty()) {
      byte[] first = unsent.removeFirst();
      int had = (int) Math.min(delivered - offset, first.length - 1);
      unsent.addFirst(Arrays.copyOfRange(first, had, first.length));
      keptByAll.addAndGet(-had);
      offset += had;
    }
    agent = next;
    endTold = false;
    if (offset > 0) {
      next.send(Message.RESUMES.about(container).putStream(id).putLong(offset));
    }
    agentHasRoom = true;
    advance(beforeExit);
  }

  synchronized void detach() {
    agent = null;
  }

  synchronized void more() {
    agentHasRoom = true;
    advance();
  }

  synchronized void delivered(long bytes) {
    delivered = Math.max(delivered, bytes);
    while (!sent.isEmpty() && offset + sent.getFirst().length <= delivered) {
      offset += drop(sent);
    }
    advance();
  }

  synchronized void discard() {
    for (Deque<byte[]> chunks : List.of(sent, unsent)) {
      while (!chunks.isEmpty()) {
        drop(chunks);
      }
    }
  }

  private int drop(Deque<byte[]> chunks) {
    int length = chunks.removeFirst().length;
    keptByAll.addAndGet(-length - CHUNK_OVERHEAD);
    return length;
  }

  private void advance() {
    advance(false);
  }

  private void advance(boolean endLingers) {
    if (agent == null) {
      return;
    }
    if (agentHasRoom && !unsent.isEmpty()) {
      agentHasRoom = false;
      sent.add(unsent.getFirst());
      agent.send(Message.OUTPUT.about(container).putStream(id).putBytes(unsent.removeFirst()));
    }
    if (unsent.isEmpty() && ended && !endTold) {
      endTold = true;
      FrameWriter end = Message.OUTPUT_ENDED.about(container).putStream(id);
      if (endLingers) {
        agent.sendSoon(end);
      } else {
        agent.send(end);
      }
    } else if (agentHasRoom && (sent.isEmpty() || keptByAll.get() < MAX_KEPT_BYTES)) {
      room.complete(null);
    }
  }
}
