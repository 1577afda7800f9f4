package dev.muster.core.shared.stream;

import dev.muster.api.spi.Packet;
import dev.muster.core.shared.protocol.FrameType;

/** The kinds of stream. Each has its own frame types, since an agent may be at both ends. */
enum Flow {
  OUTPUT(FrameType.OUTPUT_DATA, FrameType.OUTPUT_ACK, FrameType.OUTPUT_GONE, Packet.Lane.BULK),
  INPUT(FrameType.INPUT_DATA, FrameType.INPUT_ACK, FrameType.INPUT_GONE, Packet.Lane.BULK),
  SESSION(
      FrameType.SESSION_DATA, FrameType.SESSION_ACK, FrameType.SESSION_GONE, Packet.Lane.CONTROL);

  final int data;
  final int ack;
  final int gone;
  final Packet.Lane lane;

  Flow(int data, int ack, int gone, Packet.Lane lane) {
    this.data = data;
    this.ack = ack;
    this.gone = gone;
    this.lane = lane;
  }
}
