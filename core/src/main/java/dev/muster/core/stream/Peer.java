package dev.muster.core.stream;

import dev.muster.api.spi.Address;
import dev.muster.api.spi.Packet;
import dev.muster.core.loop.Machine;
import dev.muster.core.protocol.FrameType;
import dev.muster.core.protocol.StepRef;
import dev.muster.core.wire.WireWriter;

/**
 * The other end of one step's stream, and the small frames that go to it.
 *
 * <p>Each frame starts with the step's key. Who receives it tells the direction: data that reaches
 * an agent is input, and an acknowledgement that reaches it is for output.
 */
record Peer(Machine machine, Address address, long key, Packet.Lane lane) {
  Peer(Machine machine, Address address, long key) {
    this(machine, address, key, Packet.Lane.BULK);
  }

  void data(Chunk chunk) {
    send(chunk.encode(key));
  }

  /** What has arrived need not be repeated; what was consumed is credit for more. */
  void ack(long received, long consumed) {
    send(frame(FrameType.STREAM_ACK).putLong(received).putLong(consumed).toBytes());
  }

  void attach(boolean input, StepRef step) {
    WireWriter out = frame(FrameType.STREAM_ATTACH).putBoolean(input);
    step.write(out);
    send(out.toBytes());
  }

  void attached(boolean input) {
    send(frame(FrameType.STREAM_ATTACHED).putBoolean(input).toBytes());
  }

  /** Says that this end has no such stream, and never will. */
  void gone(boolean input) {
    send(frame(FrameType.STREAM_GONE).putBoolean(input).toBytes());
  }

  private WireWriter frame(int type) {
    return WireWriter.frame(type).putLong(key);
  }

  private void send(byte[] frame) {
    machine.send(address, lane, frame);
  }
}
