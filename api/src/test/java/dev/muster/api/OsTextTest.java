package dev.muster.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Random;
import org.junit.jupiter.api.Test;

class OsTextTest {
  @Test
  void validTextIsPlainUtf8() {
    String text = "né 日本 \uD83D\uDC80"; // The last one's low surrogate looks like an escaped byte.
    assertThat(OsText.encode(text)).isEqualTo(text.getBytes(UTF_8));
    assertThat(OsText.decode(text.getBytes(UTF_8))).isEqualTo(text);
  }

  @Test
  void anInvalidByteBecomesALoneSurrogate() {
    assertThat(OsText.decode(new byte[] {'a', (byte) 0xE9, 'b'})).isEqualTo("a\uDCE9b");
  }

  @Test
  void anyBytesSurviveTheRoundTrip() {
    int[] awkward = {
      0, 'a', 0x80, 0x9F, 0xA0, 0xB2, 0xBF, 0xC0, 0xC3, 0xE0, 0xED, 0xF0, 0xF4, 0xFF
    };
    Random random = new Random(1);
    for (int round = 0; round < 50_000; round++) {
      byte[] bytes = new byte[random.nextInt(9)];
      for (int i = 0; i < bytes.length; i++) {
        bytes[i] = (byte) awkward[random.nextInt(awkward.length)];
      }
      assertThat(OsText.encode(OsText.decode(bytes))).isEqualTo(bytes);
    }
  }
}
