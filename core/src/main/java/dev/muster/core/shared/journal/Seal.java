package dev.muster.core.shared.journal;

import com.google.common.hash.Hashing;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireException;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.util.Arrays;

/** What surrounds all stored bytes: the format's version before them, and a checksum after. */
public final class Seal {
  private static final int VERSION = 1;

  /** The bytes are whole, but a later Muster wrote them. */
  static final class LaterVersion extends WireException {
    private static final long serialVersionUID = 1;

    LaterVersion(String message) {
      super(message);
    }
  }

  private Seal() {}

  public static <T> byte[] seal(Codec<T> codec, T value) {
    WireWriter out = begin(256);
    codec.write(value, out);
    return end(out);
  }

  public static <T> T open(Codec<T> codec, byte[] bytes) {
    return codec.read(open(bytes));
  }

  static WireWriter begin(int capacity) {
    return new WireWriter(capacity).putInt(VERSION);
  }

  static byte[] end(WireWriter out) {
    // A zero takes one byte, so this leaves room for the checksum in the only copy.
    int length = out.size();
    byte[] sealed = out.putInt(0).putInt(0).putInt(0).putInt(0).toBytes();
    System.arraycopy(checksum(sealed, length), 0, sealed, length, Integer.BYTES);
    return sealed;
  }

  public static WireReader open(byte[] bytes) {
    int length = bytes.length - Integer.BYTES;
    if (length < 1
        || !Arrays.equals(checksum(bytes, length), 0, Integer.BYTES, bytes, length, bytes.length)) {
      throw new WireException("its checksum does not match its " + bytes.length + " bytes");
    }
    WireReader in = new WireReader(bytes, 0, length);
    int version = in.getInt();
    if (version != VERSION) {
      throw new LaterVersion(
          "it has format version " + version + ", and this Muster reads up to " + VERSION);
    }
    return in;
  }

  private static byte[] checksum(byte[] bytes, int length) {
    return Hashing.crc32c().hashBytes(bytes, 0, length).asBytes();
  }
}
