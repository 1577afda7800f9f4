package dev.muster.core.shared.stream;

import dev.muster.api.spi.Address;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.protocol.FrameType;
import dev.muster.core.shared.protocol.StepRef;
import dev.muster.core.shared.wire.WireWriter;

/**
 * The other end of one stream, and the frames that go to it. Each starts with the stream's key.
 *
 * <p>Offsets hold within a <i>link</i>, a random number that changes when a process that counts
 * them restarts.
 */
record Peer(Machine machine, Address address, long key, Flow flow) {
  /** The base is what the sender no longer has, which is where a new receiver begins. */
  void data(long link, long base, Chunk chunk) {
    WireWriter out = frame(flow.data).putFixedLong(link).putLong(base);
    chunk.write(out);
    send(out);
  }

  /** What has arrived need not be repeated; what was consumed is credit for more. */
  void ack(long link, long received, long consumed) {
    send(frame(flow.ack).putFixedLong(link).putLong(received).putLong(consumed));
  }

  /** Asks a node for a stream. The instance tells a restarted caller from the one before. */
  void attach(StepRef step, long instance) {
    WireWriter out = frame(flow == Flow.INPUT ? FrameType.INPUT_ATTACH : FrameType.OUTPUT_ATTACH);
    StepRef.CODEC.write(step, out);
    send(out.putFixedLong(instance));
  }

  void attached(long link) {
    int type = flow == Flow.INPUT ? FrameType.INPUT_ATTACHED : FrameType.OUTPUT_ATTACHED;
    send(frame(type).putFixedLong(link));
  }

  /** Says that this node, or this end of a session, has no such stream and never will. */
  void gone() {
    send(
        frame(
            switch (flow) {
              case OUTPUT -> FrameType.OUTPUT_GONE;
              case INPUT -> FrameType.INPUT_GONE;
              case SESSION -> FrameType.SESSION_GONE;
            }));
  }

  /** Tells a node that it may drop the rest of its output. */
  void unwanted() {
    send(frame(FrameType.OUTPUT_UNWANTED));
  }

  private WireWriter frame(int type) {
    return WireWriter.frame(type).putLong(key);
  }

  private void send(WireWriter frame) {
    machine.send(address, flow.lane, frame.toBytes());
  }
}
