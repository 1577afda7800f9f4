package dev.muster.core.shared.journal;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Facts in the order they were last written. A row is one writing of a fact, and is known by its
 * number.
 *
 * <p>Rows are ten ints in a page, since millions of linked objects would keep the collector busy
 * for seconds. The table grows by linear hashing (Litwin, 1980), a bucket for each new row, so it
 * never stops the loop to rehash. It uses removed rows again, and never shrinks.
 */
final class FactTable {
  /** The number that no row has. */
  static final int NONE = 0;

  private static final int PAGE_BITS = 8;
  private static final int PAGE_ROWS = 1 << PAGE_BITS;

  /** So many owners in a row get neighbouring buckets, which share a cache line. */
  private static final int NEIGHBOUR_BITS = 4;

  // The places of a row's fields. The owner and the item take two each.
  private static final int OWNER = 0;
  private static final int ITEM = 2;
  private static final int KIND = 4;
  private static final int LENGTH = 5;
  private static final int SEQUENCE = 6;
  private static final int CHAINED = 7;
  private static final int OLDER = 8;
  private static final int NEWER = 9;
  private static final int FIELDS = 10;

  private int[][] pages = {new int[PAGE_ROWS * FIELDS]};

  /** Each row's bytes, or what writes them. */
  private @Nullable Object[][] values = {new Object[PAGE_ROWS]};

  private int[] buckets = new int[16];

  /** The buckets in use are these, and one more for each that has been split. */
  private int base = 8;

  private int split;
  private int size;
  private int lastRow;

  // Two lists of removed rows: those to use again, and those that are pinned.
  private int free;
  private int removedWhilePinned;
  private boolean pinned;

  /** The row that was last added or read, which is often the next to be looked for. */
  private int recent;

  private boolean loading;

  // By kind. Ids and cursors only grow, so these tell of most new facts without a cache miss.
  private final long[] highestOwners = new long[Fact.Kind.codeLimit()];
  private final long[] highestItems = new long[Fact.Kind.codeLimit()];

  /** The row that holds a fact, or {@link #NONE}. */
  int get(Fact fact) {
    int kind = fact.kind().code;
    if (fact.owner() > highestOwners[kind] || fact.item() > highestItems[kind]) {
      return NONE;
    }
    if (holds(recent, kind, fact) && length(recent) > 0) {
      return recent;
    }
    int row = buckets[bucketOf(kind, fact.owner(), fact.item())];
    while (row != NONE && !holds(row, kind, fact)) {
      row = field(row, CHAINED);
    }
    return row;
  }

  private boolean holds(int row, int kind, Fact fact) {
    return owner(row) == fact.owner() && item(row) == fact.item() && field(row, KIND) == kind;
  }

  /** While a store is read no loop waits, so the table grows in large steps, which cost less. */
  void loading(boolean now) {
    loading = now;
  }

  /** The rows form a ring by age, in which {@link #NONE} lies between the newest and the oldest. */
  int oldest() {
    return field(NONE, NEWER);
  }

  void forEach(IntConsumer action) {
    for (int row = oldest(); row != NONE; row = field(row, NEWER)) {
      action.accept(row);
    }
  }

  Fact.Kind kind(int row) {
    return Fact.Kind.withCode(field(row, KIND));
  }

  long owner(int row) {
    return longField(row, OWNER);
  }

  long item(int row) {
    return longField(row, ITEM);
  }

  Fact fact(int row) {
    return kind(row).of(owner(row), item(row));
  }

  int length(int row) {
    return field(row, LENGTH);
  }

  /** The low half of its entry's number, which is never far behind the latest. */
  int sequence(int row) {
    return field(row, SEQUENCE);
  }

  byte[] bytes(int row) {
    recent = row;
    Object value = requireNonNull(value(row));
    return value instanceof Encoding encoding ? encoding.toBytes(kind(row)) : (byte[]) value;
  }

  boolean isKnownToHold(int row, byte[] bytes) {
    return value(row) instanceof byte[] own && Arrays.equals(own, bytes);
  }

  void dropBytesFor(int row, Encoding encoding) {
    setValue(row, encoding);
  }

  /** The table has no row for the fact. */
  void add(Fact fact, byte[] value, long sequence) {
    int row = newRow();
    setLong(row, OWNER, fact.owner());
    setLong(row, ITEM, fact.item());
    int kind = fact.kind().code;
    set(row, KIND, kind);
    highestOwners[kind] = Math.max(highestOwners[kind], fact.owner());
    highestItems[kind] = Math.max(highestItems[kind], fact.item());
    setValue(row, value);
    append(row, value.length, sequence);
    chain(row);
    recent = row;
    size++;
    if (loading && size > base / 2) {
      base *= 2;
      split = 0;
      buckets = new int[base];
      forEach(this::chain);
    } else if (size > base + split) {
      splitOne();
    }
  }

  /** The row's value has been written again, at this length. */
  void renew(int row, int length, long sequence) {
    unlink(row);
    append(row, length, sequence);
  }

  void remove(int row) {
    int bucket = bucketOf(row);
    int before = buckets[bucket];
    if (before == row) {
      buckets[bucket] = field(row, CHAINED);
    } else {
      while (field(before, CHAINED) != row) {
        before = field(before, CHAINED);
      }
      set(before, CHAINED, field(row, CHAINED));
    }
    unlink(row);
    set(row, LENGTH, 0);
    size--;
    if (pinned) {
      set(row, CHAINED, removedWhilePinned);
      removedWhilePinned = row;
    } else {
      recycle(row);
    }
  }

  /** From now on, a row can still be read after its removal. */
  void pin() {
    pinned = true;
  }

  boolean isPinned() {
    return pinned;
  }

  void unpin() {
    pinned = false;
    while (removedWhilePinned != NONE) {
      int row = removedWhilePinned;
      removedWhilePinned = field(row, CHAINED);
      recycle(row);
    }
  }

  private void recycle(int row) {
    setValue(row, null);
    set(row, CHAINED, free);
    free = row;
  }

  private int newRow() {
    if (free != NONE) {
      int row = free;
      free = field(row, CHAINED);
      return row;
    }
    if (++lastRow % PAGE_ROWS == 0) {
      int page = lastRow >>> PAGE_BITS;
      if (page == pages.length) {
        pages = Arrays.copyOf(pages, 2 * page);
        values = Arrays.copyOf(values, 2 * page);
      }
      pages[page] = new int[PAGE_ROWS * FIELDS];
      values[page] = new Object[PAGE_ROWS];
    }
    return lastRow;
  }

  private void append(int row, int length, long sequence) {
    int newest = field(NONE, OLDER);
    set(row, LENGTH, length);
    set(row, SEQUENCE, (int) sequence);
    set(row, OLDER, newest);
    set(row, NEWER, NONE);
    set(newest, NEWER, row);
    set(NONE, OLDER, row);
  }

  private void unlink(int row) {
    set(field(row, OLDER), NEWER, field(row, NEWER));
    set(field(row, NEWER), OLDER, field(row, OLDER));
  }

  private void splitOne() {
    if (base + split == buckets.length) {
      buckets = Arrays.copyOf(buckets, 2 * buckets.length);
    }
    int row = buckets[split];
    buckets[split] = NONE;
    if (++split == base) {
      base *= 2;
      split = 0;
    }
    while (row != NONE) {
      int next = field(row, CHAINED);
      chain(row);
      row = next;
    }
  }

  private void chain(int row) {
    int bucket = bucketOf(row);
    set(row, CHAINED, buckets[bucket]);
    buckets[bucket] = row;
  }

  private int bucketOf(int row) {
    return bucketOf(field(row, KIND), owner(row), item(row));
  }

  private int bucketOf(int kind, long owner, long item) {
    long golden = 0x9e3779b97f4a7c15L;
    long mixed = (((owner >> NEIGHBOUR_BITS) * golden + item) * golden + kind) * golden;
    int bucket = ((int) (mixed >>> 32) + (int) owner) & (2 * base - 1);
    return bucket < base + split ? bucket : bucket - base;
  }

  private int field(int row, int field) {
    return pages[row >>> PAGE_BITS][(row & (PAGE_ROWS - 1)) * FIELDS + field];
  }

  private void set(int row, int field, int value) {
    pages[row >>> PAGE_BITS][(row & (PAGE_ROWS - 1)) * FIELDS + field] = value;
  }

  private long longField(int row, int field) {
    return (long) field(row, field) << Integer.SIZE | Integer.toUnsignedLong(field(row, field + 1));
  }

  private void setLong(int row, int field, long value) {
    set(row, field, (int) (value >> Integer.SIZE));
    set(row, field + 1, (int) value);
  }

  private @Nullable Object value(int row) {
    return values[row >>> PAGE_BITS][row & (PAGE_ROWS - 1)];
  }

  private void setValue(int row, @Nullable Object value) {
    values[row >>> PAGE_BITS][row & (PAGE_ROWS - 1)] = value;
  }
}
