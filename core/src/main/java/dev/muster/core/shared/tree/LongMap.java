package dev.muster.core.shared.tree;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A map whose look-ups box no key. One entry lives in fields, since a node is seldom in more than
 * one exchange at a time; the others are in a table with linear probing, at most half full.
 */
final class LongMap<V> {
  private static final long[] NO_KEYS = {};
  private static final Object[] NO_VALUES = {};

  private long firstKey;
  private @Nullable V first;
  private long[] keys = NO_KEYS;
  private @Nullable Object[] values = NO_VALUES;
  private int inTable;

  int size() {
    return inTable + (first == null ? 0 : 1);
  }

  @Nullable V get(long key) {
    if (first != null && firstKey == key) {
      return first;
    }
    return inTable == 0 ? null : valueAt(slotOf(key));
  }

  /** Adds a key that is not in the map. */
  void add(long key, V value) {
    if (first == null) {
      firstKey = key;
      first = value;
      return;
    }
    if (2 * ++inTable > keys.length) {
      grow();
    }
    place(key, value);
  }

  void remove(long key) {
    if (first != null && firstKey == key) {
      first = null;
    } else if (inTable > 0 && values[slotOf(key)] != null) {
      inTable--;
      closeGap(slotOf(key));
    }
  }

  /** A copy, in an order that depends only on the calls made so far. */
  List<V> values() {
    List<V> all = new ArrayList<>(size());
    if (first != null) {
      all.add(first);
    }
    for (int slot = 0; all.size() < size(); slot++) {
      V value = valueAt(slot);
      if (value != null) {
        all.add(value);
      }
    }
    return all;
  }

  /** Moves back the entries that had probed past this slot (Knuth's algorithm 6.4 R). */
  private void closeGap(int gap) {
    int mask = keys.length - 1;
    for (int slot = (gap + 1) & mask; values[slot] != null; slot = (slot + 1) & mask) {
      if (((slot - home(keys[slot])) & mask) >= ((slot - gap) & mask)) {
        keys[gap] = keys[slot];
        values[gap] = values[slot];
        gap = slot;
      }
    }
    values[gap] = null;
  }

  private void grow() {
    long[] oldKeys = keys;
    @Nullable Object[] oldValues = values;
    keys = new long[Math.max(8, 2 * oldKeys.length)];
    values = new Object[keys.length];
    for (int slot = 0; slot < oldKeys.length; slot++) {
      Object value = oldValues[slot];
      if (value != null) {
        place(oldKeys[slot], value);
      }
    }
  }

  private void place(long key, Object value) {
    int slot = slotOf(key);
    keys[slot] = key;
    values[slot] = value;
  }

  /** The slot that holds the key, or the empty one where it belongs. */
  private int slotOf(long key) {
    int slot = home(key);
    while (values[slot] != null && keys[slot] != key) {
      slot = (slot + 1) & (keys.length - 1);
    }
    return slot;
  }

  /** Keys are given out in order, so eight in a row stay together and share their cache lines. */
  private int home(long key) {
    long group =
        ((key >>> 3) * 0x9e3779b97f4a7c15L) >>> Long.numberOfLeadingZeros(keys.length - 1L);
    return (int) (group + (key & 7)) & (keys.length - 1);
  }

  @SuppressWarnings("unchecked") // Only add() brings in values.
  private @Nullable V valueAt(int slot) {
    return (V) values[slot];
  }
}
