package dev.muster.core.shared.journal;

import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;

import com.google.common.primitives.Ints;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireException;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.LongConsumer;

/** The facts that a store held when it was opened. They can be read until the first commit. */
public final class Recovered {
  private final FactTable table;
  private final Map<Fact.Kind, Index> byKind = new EnumMap<>(Fact.Kind.class);

  /** A fact cannot be read, or does not fit with the others. */
  public static final class Unusable extends WireException {
    private static final long serialVersionUID = 1;
    private final long subject;

    public Unusable(String what, long subject, Throwable cause) {
      super(what + ": " + (cause instanceof WireException ? cause.getMessage() : cause));
      this.subject = subject;
      initCause(cause);
    }

    /** As {@link Fact#subject()}. */
    public long subject() {
      return subject;
    }
  }

  Recovered(FactTable table) {
    this.table = table;
    table.pin();
    for (Fact.Kind kind : Fact.Kind.values()) {
      byKind.put(kind, new Index());
    }
    table.forEach(row -> indexOf(table.kind(row)).add(row));
    byKind.values().forEach(Index::sort);
  }

  public <T> Optional<T> find(Fact fact, Codec<T> codec) {
    Index index = indexOf(fact.kind());
    int at = index.firstFrom(fact.owner(), fact.item());
    return at < index.size && compare(index.rows[at], fact.owner(), fact.item()) == 0
        ? Optional.of(codec.fromBytes(table.bytes(index.rows[at])))
        : Optional.empty();
  }

  public boolean hasAny(Fact.Kind kind, long owner) {
    Index index = indexOf(kind);
    int at = index.firstFrom(owner, Long.MIN_VALUE);
    return at < index.size && table.owner(index.rows[at]) == owner;
  }

  public <T> T get(Fact fact, Codec<T> codec) {
    return find(fact, codec).orElseThrow(() -> new WireException("it lacks " + fact));
  }

  public List<Fact> facts() {
    return byKind.keySet().stream()
        .map(this::indexOf)
        .flatMap(index -> Arrays.stream(index.rows, 0, index.size).mapToObj(table::fact))
        .toList();
  }

  /** In order of owner, then item. */
  public <T> void forEach(Fact.Kind kind, Codec<T> codec, BiConsumer<Fact, T> action) {
    Index index = indexOf(kind);
    for (int at = 0; at < index.size; at++) {
      read(index.rows[at], codec, action);
    }
  }

  /** In order of item. */
  public <T> void forEach(Fact.Kind kind, long owner, Codec<T> codec, BiConsumer<Fact, T> action) {
    Index index = indexOf(kind);
    int at = index.firstFrom(owner, Long.MIN_VALUE);
    for (; at < index.size && table.owner(index.rows[at]) == owner; at++) {
      read(index.rows[at], codec, action);
    }
    index.next = at;
  }

  /**
   * In order, each owner that has a fact of either kind. Its faults are laid to that job or node.
   */
  public void forEachOwner(Fact.Kind one, Fact.Kind other, LongConsumer action) {
    Index first = indexOf(one);
    Index second = indexOf(other);
    for (int i = 0, j = 0; i < first.size || j < second.size; ) {
      long owner = Math.min(first.ownerAt(i), second.ownerAt(j));
      i = first.pass(i, owner);
      j = second.pass(j, owner);
      try {
        action.accept(owner);
      } catch (RuntimeException e) {
        Fact fact = one.of(owner);
        throw new Unusable(fact.toString(), fact.subject(), e);
      }
    }
  }

  private Index indexOf(Fact.Kind kind) {
    checkState(table.isPinned(), "the stored facts have changed since they were recovered");
    return requireNonNull(byKind.get(kind));
  }

  private <T> void read(int row, Codec<T> codec, BiConsumer<Fact, T> action) {
    Fact fact = table.fact(row);
    try {
      action.accept(fact, codec.fromBytes(table.bytes(row)));
    } catch (RuntimeException e) {
      throw new Unusable(fact.toString(), fact.subject(), e);
    }
  }

  private int compare(int row, long owner, long item) {
    int byOwner = Long.compare(table.owner(row), owner);
    return byOwner != 0 ? byOwner : Long.compare(table.item(row), item);
  }

  /** The rows of one kind, in order of owner and then item. */
  private final class Index {
    int[] rows = {};
    int size;

    /** Where the last search ended. Owners are read in order, so the next ends close by. */
    int next;

    void add(int row) {
      rows = Ints.ensureCapacity(rows, size + 1, size / 2);
      rows[size++] = row;
    }

    long ownerAt(int at) {
      return at < size ? table.owner(rows[at]) : Long.MAX_VALUE;
    }

    /** The first place from this one on that is not the owner's. */
    int pass(int from, long owner) {
      int at = from;
      while (at < size && table.owner(rows[at]) == owner) {
        at++;
      }
      return at;
    }

    /** The place of the first row that does not come before this fact. */
    int firstFrom(long owner, long item) {

      // The search widens from where the last one ended, and then narrows down.
      int low = next;
      int high = next;
      for (int step = 1; low > 0 && compare(rows[low - 1], owner, item) >= 0; step *= 2) {
        high = low - 1;
        low = Math.max(0, low - step);
      }
      for (int step = 1; high < size && compare(rows[high], owner, item) < 0; step *= 2) {
        low = high + 1;
        high = Math.min(size, high + step);
      }
      while (low < high) {
        int at = (low + high) >>> 1;
        if (compare(rows[at], owner, item) < 0) {
          low = at + 1;
        } else {
          high = at;
        }
      }
      next = low;
      return low;
    }

    /** The JDK would have to box the rows to sort them, so this is a merge sort. */
    void sort() {
      sort(0, size, new int[size / 2]);
    }

    private void sort(int from, int to, int[] spare) {
      int middle = (from + to) >>> 1;
      if (middle == from) {
        return;
      }
      sort(from, middle, spare);
      sort(middle, to, spare);
      if (precedes(rows[middle - 1], rows[middle])) {
        return;
      }
      System.arraycopy(rows, from, spare, 0, middle - from);
      for (int left = 0, right = middle, out = from; left < middle - from; out++) {
        rows[out] =
            right < to && precedes(rows[right], spare[left]) ? rows[right++] : spare[left++];
      }
    }

    private boolean precedes(int row, int other) {
      return compare(row, table.owner(other), table.item(other)) < 0;
    }
  }
}
