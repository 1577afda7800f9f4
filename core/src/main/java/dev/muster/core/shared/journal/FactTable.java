package dev.muster.core.shared.journal;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Facts in the order they were last written, at one small object each.
 *
 * <p>It grows by linear hashing (Litwin, 1980), a bucket for each new row. A {@code LinkedHashMap}
 * of millions would take twice the memory, and stop the loop whenever it doubled.
 */
final class FactTable {
  private @Nullable Row[] buckets = new Row[16];

  /** The buckets in use are these, and one more for each that has been split. */
  private int base = 8;

  private int split;
  private int size;
  private @Nullable Row oldest;
  private @Nullable Row newest;

  /** One writing of a fact. */
  static final class Row {
    final Fact.Kind kind;
    final long owner;
    final long item;
    final int length;

    /** The low half of its entry's number, which is never far behind the latest. */
    final int sequence;

    /** Its bytes, or what writes them. */
    private Object value;

    private @Nullable Row chained;
    private @Nullable Row older;
    private @Nullable Row newer;

    Row(Fact fact, byte[] value, long sequence) {
      this.kind = fact.kind();
      this.owner = fact.owner();
      this.item = fact.item();
      this.length = value.length;
      this.sequence = (int) sequence;
      this.value = value;
    }

    Fact fact() {
      return kind.of(owner, item);
    }

    byte[] bytes() {
      return value instanceof Encoding encoding ? encoding.toBytes() : (byte[]) value;
    }

    boolean isKnownToHold(byte[] bytes) {
      return value instanceof byte[] own && Arrays.equals(own, bytes);
    }

    Optional<Encoding> encoding() {
      return value instanceof Encoding encoding ? Optional.of(encoding) : Optional.empty();
    }

    void dropBytesFor(Encoding encoding) {
      value = encoding;
    }
  }

  @Nullable Row get(Fact fact) {
    Row row = buckets[bucketOf(fact.kind(), fact.owner(), fact.item())];
    while (row != null
        && (row.owner != fact.owner() || row.item != fact.item() || row.kind != fact.kind())) {
      row = row.chained;
    }
    return row;
  }

  @Nullable Row oldest() {
    return oldest;
  }

  void forEach(Consumer<Row> action) {
    for (Row row = oldest; row != null; row = row.newer) {
      action.accept(row);
    }
  }

  /** The table has no row for its fact. */
  void add(Row row) {
    chain(row);
    row.older = newest;
    if (newest == null) {
      oldest = row;
    } else {
      newest.newer = row;
    }
    newest = row;
    if (++size > base + split) {
      splitOne();
    }
  }

  void remove(Row row) {
    int bucket = bucketOf(row.kind, row.owner, row.item);
    Row before = requireNonNull(buckets[bucket]);
    if (before == row) {
      buckets[bucket] = row.chained;
    } else {
      while (before.chained != row) {
        before = requireNonNull(before.chained);
      }
      before.chained = row.chained;
    }
    if (row.older == null) {
      oldest = row.newer;
    } else {
      row.older.newer = row.newer;
    }
    if (row.newer == null) {
      newest = row.older;
    } else {
      row.newer.older = row.older;
    }
    // A dead row in the old generation would keep its young neighbours alive.
    row.chained = null;
    row.older = null;
    row.newer = null;
    size--;
  }

  private void splitOne() {
    if (base + split == buckets.length) {
      buckets = Arrays.copyOf(buckets, 2 * buckets.length);
    }
    Row row = buckets[split];
    buckets[split] = null;
    if (++split == base) {
      base *= 2;
      split = 0;
    }
    while (row != null) {
      Row next = row.chained;
      chain(row);
      row = next;
    }
  }

  private void chain(Row row) {
    int bucket = bucketOf(row.kind, row.owner, row.item);
    row.chained = buckets[bucket];
    buckets[bucket] = row;
  }

  private int bucketOf(Fact.Kind kind, long owner, long item) {
    long golden = 0x9e3779b97f4a7c15L;
    long mixed = ((owner * golden + item) * golden + kind.code) * golden;
    int bucket = (int) (mixed >>> 32) & (2 * base - 1);
    return bucket < base + split ? bucket : bucket - base;
  }
}
