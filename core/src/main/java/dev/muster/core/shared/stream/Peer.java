package dev.muster.core.shared.stream;

import dev.muster.api.spi.Address;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.protocol.FrameType;
import dev.muster.core.shared.protocol.StepRef;
import dev.muster.core.shared.stream.StreamFrames.Ack;
import dev.muster.core.shared.stream.StreamFrames.Attach;
import dev.muster.core.shared.stream.StreamFrames.Attached;
import dev.muster.core.shared.stream.StreamFrames.Data;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Frame;

/**
 * The other end of one stream, and the frames that go to it. Each starts with the stream's key.
 *
 * <p>Offsets hold within a <i>link</i>, a random number that changes when a process that counts
 * them restarts.
 */
record Peer(Machine machine, Address address, long key, Flow flow) {
  void data(long link, long base, Chunk chunk) {
    boolean urgent = chunk.next() - base >= machine.config().streamWindow() / 2;
    send(flow.data, Data.CODEC, new Data(key, link, base, urgent, chunk));
  }

  void ack(long link, long received, long consumed) {
    send(flow.ack, Ack.CODEC, new Ack(key, link, received, consumed));
  }

  void attach(StepRef step, long instance) {
    int type = flow == Flow.INPUT ? FrameType.INPUT_ATTACH : FrameType.OUTPUT_ATTACH;
    send(type, Attach.CODEC, new Attach(key, step, instance));
  }

  void attached(long link, boolean terminal) {
    int type = flow == Flow.INPUT ? FrameType.INPUT_ATTACHED : FrameType.OUTPUT_ATTACHED;
    send(type, Attached.CODEC, new Attached(key, link, terminal));
  }

  /** Says that this node, or this end of a session, has no such stream and never will. */
  void gone() {
    send(flow.gone, Codec.LONG, key);
  }

  /** Tells a node that it may drop the rest of its output. */
  void unwanted() {
    send(FrameType.OUTPUT_UNWANTED, Codec.LONG, key);
  }

  private <T> void send(int type, Codec<T> codec, T frame) {
    int size = Frame.SMALL + (frame instanceof Data data ? data.chunk().bytes().length : 0);
    machine.send(address, flow.lane, Frame.of(type, codec, frame, size));
  }
}
