package dev.muster.api.spi;

import static java.util.Objects.requireNonNull;

/** One commit of a controller. Nobody modifies the array once it is in an entry. */
public final class JournalEntry {
  private final long sequence;
  private final long oldestNeeded;
  private final byte[] bytes;

  private JournalEntry(long sequence, long oldestNeeded, byte[] bytes) {
    this.sequence = sequence;
    this.oldestNeeded = oldestNeeded;
    this.bytes = requireNonNull(bytes);
  }

  /** An entry. The array is not copied. */
  public static JournalEntry of(long sequence, long oldestNeeded, byte[] bytes) {
    return new JournalEntry(sequence, oldestNeeded, bytes);
  }

  /** Its number. They start at 1 and have no gaps. */
  public long sequence() {
    return sequence;
  }

  /** The first entry that is still needed once this one is stored. */
  public long oldestNeeded() {
    return oldestNeeded;
  }

  /** The content, not a copy. */
  public byte[] bytes() {
    return bytes;
  }
}
