package dev.muster.core.shared.wire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class WireTest {
  @Test
  void aFrameIsVersionTypeAndFields() {
    byte[] frame = WireWriter.frame(200).putInt(300).putBoolean(true).putString("ab").toBytes();
    assertThat(frame).containsExactly(2, 200, 0xac, 2, 1, 4, 'a', 'b');
    assertThat(WireReader.typeOf(frame)).isEqualTo(200);
    assertThat(WireReader.frame(frame).getInt()).isEqualTo(300);
  }

  @Test
  void numbersOfEveryWidthRoundTrip() {
    for (int bit = 0; bit < Long.SIZE; bit++) {
      for (long value : new long[] {1L << bit, (1L << bit) - 1, -(1L << bit)}) {
        WireReader in =
            reader(new WireWriter().putLong(value).putInt((int) value).putFixedLong(value));
        assertThat(in.getLong()).isEqualTo(value);
        assertThat(in.getInt()).isEqualTo((int) value);
        assertThat(in.getFixedLong()).isEqualTo(value);
        assertThat(in.hasMore()).isFalse();
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "plain", "café\0ÿ", "日本語 😀", "raw\udcff", "\ud800", "\udc80\ud800"})
  void anyStringRoundTrips(String text) {
    WireReader in = reader(new WireWriter().putString(text).putString(text.repeat(500)));
    assertThat(in.getString()).isEqualTo(text);
    assertThat(in.getString()).isEqualTo(text.repeat(500));
  }

  @Test
  void repeatedAndConsecutiveIntsTakeAFewBytes() {
    int[] repeated = IntStream.range(0, 100_000).map(i -> 8).toArray();
    for (int[] values : List.of(repeated, IntStream.range(7, 100_000).toArray())) {
      WireWriter out = new WireWriter().putInts(values);
      assertThat(out.size()).isLessThan(12);
      assertThat(reader(out).getInts()).isEqualTo(values);
    }
  }

  @Test
  void anyIntsRoundTrip() {
    Random random = new Random(1);
    int[] pool = {0, 1, 2, 3, -1, Integer.MIN_VALUE, Integer.MAX_VALUE};
    for (int round = 0; round < 500; round++) {
      int[] values = random.ints(round % 20, 0, pool.length).map(i -> pool[i]).toArray();
      assertThat(reader(new WireWriter().putInts(values)).getInts()).isEqualTo(values);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 123, 124, 125, 126, 127, 128, 16_380, 16_384, 100_000})
  void aReaderSkipsTheFieldsThatARecordHasGained(int gained) {
    WireWriter out = new WireWriter();
    out.putRecord(
        outer -> outer.putRecord(inner -> inner.putInt(1).putBytes(new byte[gained])).putInt(2));
    WireReader in = reader(out.putInt(3));
    WireReader outer = in.getRecord();
    assertThat(outer.getRecord().getInt()).isEqualTo(1);
    assertThat(outer.getInt()).isEqualTo(2);
    assertThatThrownBy(outer::getInt).isInstanceOf(WireException.class);
    assertThat(in.getInt()).isEqualTo(3);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 127, 128, 20_000})
  void endingWithBytesIsTheSameAsPuttingThem(int length) {
    byte[] last = new byte[length + 2];
    new Random(length).nextBytes(last);
    WireWriter out = WireWriter.frame(16).putInt(5);
    byte[] ended = out.toBytesEndingWith(last, 1, length);
    assertThat(ended).isEqualTo(out.putBytes(last, 1, length).toBytes());
  }

  @Test
  void anotherVersionIsRefusedByNumber() {
    assertThatThrownBy(() -> WireReader.frame(new byte[] {9, 16}))
        .isInstanceOf(WireException.class)
        .hasMessageContaining("version 9");
  }

  @Test
  void anAnnouncedSizeIsCheckedBeforeAnythingIsAllocated() {
    List<Consumer<WireReader>> reads =
        List.of(
            WireReader::getBytes,
            WireReader::getString,
            WireReader::getInts,
            WireReader::getCount,
            WireReader::getRecord);
    for (Consumer<WireReader> read : reads) {
      for (int size : new int[] {Integer.MAX_VALUE, Integer.MIN_VALUE, -1, -2, 10}) {
        WireReader in = reader(new WireWriter().putInt(size));
        assertThatThrownBy(() -> read.accept(in)).isInstanceOf(WireException.class);
      }
    }
  }

  @Test
  void manyRecordsCannotExpandASmallFrameWithoutLimit() {
    int[] zeros = new int[WireWriter.MAX_INTS];
    WireWriter out = new WireWriter();
    for (int i = 0; i < 9; i++) {
      out.putRecord(fields -> fields.putInts(zeros));
    }
    WireReader in = reader(out);
    for (int i = 0; i < 8; i++) {
      assertThat(in.getRecord().getInts().length).isEqualTo(zeros.length);
    }
    assertThatThrownBy(() -> in.getRecord().getInts()).hasMessageContaining("8388608");
    assertThatThrownBy(() -> out.putInts(new int[zeros.length + 1]))
        .hasMessageContaining("1048576");
  }

  @Test
  void everyTruncationIsRefused() {
    byte[] frame = everyKindOfField();
    readEveryKindOfField(frame);
    for (int length = 0; length < frame.length; length++) {
      byte[] cut = Arrays.copyOf(frame, length);
      assertThatThrownBy(() -> readEveryKindOfField(cut)).isInstanceOf(WireException.class);
    }
  }

  @Test
  void damagedBytesAreReadOrRefusedCleanly() {
    Random random = new Random(2);
    int refused = 0;
    for (int round = 0; round < 20_000; round++) {
      byte[] frame = everyKindOfField();
      for (int i = 0; i <= round % 30; i++) {
        frame[random.nextInt(frame.length)] = (byte) random.nextInt();
      }
      try {
        readEveryKindOfField(frame);
      } catch (WireException e) {
        refused++;
      }
    }
    assertThat(refused).isBetween(10_000, 19_999);
  }

  private static byte[] everyKindOfField() {
    return WireWriter.frame(16)
        .putInt(-1)
        .putFixedLong(1)
        .putBoolean(true)
        .putRecord(fields -> fields.putString("wide \udcff").putInts(new int[] {4, 5, 6, 900}))
        .putBytes(new byte[3])
        .putString("narrow")
        .putLong(Long.MIN_VALUE)
        .toBytes();
  }

  private static void readEveryKindOfField(byte[] frame) {
    WireReader in = WireReader.frame(frame);
    in.getInt();
    in.getFixedLong();
    in.getBoolean();
    WireReader fields = in.getRecord();
    fields.getString();
    fields.getInts();
    in.getBytes();
    in.getString();
    in.getLong();
  }

  private static WireReader reader(WireWriter out) {
    return new WireReader(out.toBytes());
  }
}
