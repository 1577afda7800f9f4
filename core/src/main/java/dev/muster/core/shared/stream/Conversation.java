package dev.muster.core.shared.stream;

import com.google.common.primitives.Bytes;
import dev.muster.api.spi.Address;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.protocol.FrameType;
import dev.muster.core.shared.stream.StreamFrames.Ack;
import dev.muster.core.shared.stream.StreamFrames.Data;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Frame;
import dev.muster.core.shared.wire.WireException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/**
 * Whole messages both ways, once and in order, over a pair of streams on the control lane.
 *
 * @param <M> the type of the messages that arrive
 */
public final class Conversation<M> {
  /** Room for the largest script, arguments and environment at two bytes to a character. */
  public static final int MAX_REQUEST = 64 << 20;

  private static final int PART = 64 * 1024;
  private static final Codec<List<byte[]>> OUTGOING = Codec.REST.repeated();

  // A chunk's rank says whether its bundle of messages goes on.
  private static final int LAST_PART = 0;
  private static final int MORE_PARTS = 1;

  /** A restart ends a conversation, so it never has a second link. */
  private static final long LINK = 0;

  private final Peer peer;
  private final Sender sender;
  private final Receiver receiver;
  private final int maxMessage;
  private final Codec<List<M>> incoming;
  private final Consumer<M> onMessage;
  private final List<byte[]> bundle = new ArrayList<>();
  private final List<byte[]> parts = new ArrayList<>();
  private final Deque<Receiver.Arrival> untaken = new ArrayDeque<>();
  private BooleanSupplier wanted = () -> true;
  private long bundleBytes;
  private long partBytes;
  private boolean closed;

  public Conversation(
      Machine machine,
      Address with,
      long key,
      int maxMessage,
      Codec<M> message,
      Consumer<M> onMessage) {
    this.peer = new Peer(machine, with, key, Flow.SESSION);
    this.sender = new Sender(machine);
    this.receiver = new Receiver(peer, LINK, this::arrived);
    this.maxMessage = maxMessage;
    this.incoming = message.repeated();
    this.onMessage = onMessage;
    sender.attach(peer, LINK);
  }

  /** Tells a peer that there is no conversation with this key. */
  public static void refuse(Machine machine, Address with, long key) {
    new Peer(machine, with, key, Flow.SESSION).gone();
  }

  /** The bytes that the other end has yet to take. */
  public long backlog() {
    return sender.backlog() + bundleBytes;
  }

  /** Takes messages only while this holds, so that the other end's window closes otherwise. */
  public void takeOnlyWhile(BooleanSupplier condition) {
    wanted = condition;
  }

  /** Hands on the messages that have arrived, as far as they are wanted. */
  public void resume() {
    while (!closed && !untaken.isEmpty() && wanted.getAsBoolean()) {
      take(untaken.removeFirst());
    }
  }

  /** The small messages of one turn of the loop travel together. */
  public void send(byte[] message) {
    if (bundleBytes + message.length > PART) {
      flush();
    }
    if (bundle.isEmpty()) {
      peer.machine().loop().defer(this::flush);
    }
    bundle.add(message);
    bundleBytes += message.length;
  }

  private void flush() {
    byte[] bytes = OUTGOING.toBytes(bundle);
    bundle.clear();
    bundleBytes = 0;
    for (int from = 0; from < bytes.length; from += PART) {
      int to = Math.min(bytes.length, from + PART);
      sender.write(
          to == bytes.length ? LAST_PART : MORE_PARTS, Arrays.copyOfRange(bytes, from, to));
    }
  }

  /** Takes a frame that has this conversation's key. */
  public void onFrame(Frame frame) {
    int type = frame.type();
    if (type == FrameType.SESSION_DATA) {
      Data data = frame.read(Data.CODEC);
      if (data.link() == LINK) {
        receiver.onData(data);
      }
    } else if (type == FrameType.SESSION_ACK) {
      sender.onAck(frame.read(Ack.CODEC));
    }
  }

  public void close() {
    flush();
    closed = true;
    sender.close();
    peer.gone();
  }

  private void arrived(Receiver.Arrival arrival) {
    untaken.addLast(arrival);
    resume();
  }

  private void take(Receiver.Arrival arrival) {
    Chunk chunk = arrival.chunk();
    arrival.consumed();
    partBytes += chunk.bytes().length;
    if (partBytes > maxMessage) {
      throw new WireException("a message is longer than the limit of " + maxMessage + " bytes");
    }
    parts.add(chunk.bytes());
    if (chunk.rank() == LAST_PART) {
      byte[] messages = Bytes.concat(parts.toArray(byte[][]::new));
      parts.clear();
      partBytes = 0;
      for (M message : incoming.fromBytes(messages)) {
        if (!closed) {
          onMessage.accept(message);
        }
      }
    }
  }
}
