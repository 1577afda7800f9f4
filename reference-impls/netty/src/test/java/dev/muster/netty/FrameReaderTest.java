package dev.muster.netty;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.spi.Address;
import dev.muster.api.spi.Packet;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class FrameReaderTest {
  private static final int BUDGET = 1000;

  private final Quotas quotas = new Quotas(10, BUDGET);

  private FrameReader reader() throws Trouble {
    return new FrameReader(quotas.enter(Identity.of(Address.user("ann", 0))));
  }

  private static ByteBuf startOfHugeFrame(int bytes) {
    return Unpooled.wrappedBuffer(RawPeer.header(Packet.MAX_BYTES), new byte[bytes]);
  }

  @Test
  void onlyBytesThatArrivedCostMemoryAndOnePersonsConnectionsShareABudget() throws Exception {
    FrameReader first = reader();
    assertThat(first.read(startOfHugeFrame(600))).isEqualTo(FrameReader.Found.NOTHING);
    assertThatThrownBy(() -> reader().read(startOfHugeFrame(600)))
        .hasMessage("the unfinished frames of user ann exceed 1000 bytes");
    first.discard();
    assertThat(reader().read(startOfHugeFrame(BUDGET))).isEqualTo(FrameReader.Found.NOTHING);
  }

  @Test
  void framesSurviveBeingCutAnywhereAndATruncatedOneIsNotDelivered() throws Exception {
    for (int seed = 0; seed < 200; seed++) {
      SplittableRandom random = new SplittableRandom(seed);
      List<String> sent = random.ints(20, 0, 300).mapToObj(n -> (n + ",").repeat(n % 50)).toList();
      ByteBuf stream = Unpooled.buffer();
      sent.forEach(text -> stream.writeBytes(RawPeer.frame(text)).writeInt(FrameReader.PING));
      stream.writeBytes(RawPeer.frame("truncated"), 0, random.nextInt(13));

      FrameReader reader = new FrameReader(new Quotas(1, BUDGET).enter(Identity.CONTROLLER));
      List<String> received = new ArrayList<>();
      while (stream.isReadable()) {
        ByteBuf piece = stream.readSlice(Math.min(stream.readableBytes(), random.nextInt(1, 40)));
        while (piece.isReadable()) {
          if (reader.read(piece) == FrameReader.Found.PACKET) {
            received.add(new String(reader.take(), UTF_8));
          }
        }
      }
      assertThat(received).as("seed %d", seed).isEqualTo(sent);
    }
  }
}
