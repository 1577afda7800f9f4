package dev.muster.core.shared.loop;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.spi.Address;
import dev.muster.api.spi.Packet;
import dev.muster.api.spi.Transport;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Frame;
import org.junit.jupiter.api.Test;

class OutboxTest {
  @Test
  void aBugInAnEncoderIsAFaultAndNoLostPacket() {
    RuntimeException bug = new IllegalStateException("a planted bug");
    Codec<String> broken =
        Codec.fields(
            f -> {
              throw bug;
            });
    Outbox outbox =
        new Outbox(
            new Transport() {
              @Override
              public void open(Receiver receiver) {}

              @Override
              public boolean send(Packet packet) {
                return packet.bytes().length > 0;
              }

              @Override
              public void close() {}
            });
    outbox.add(Address.CONTROLLER, Packet.Lane.CONTROL, Frame.of(1, Codec.TEXT, "", Frame.SMALL));
    outbox.add(Address.CONTROLLER, Packet.Lane.CONTROL, Frame.of(1, broken, "", Frame.SMALL));

    assertThatThrownBy(outbox::flush).isInstanceOf(Broken.class).cause().isSameAs(bug);
  }
}
