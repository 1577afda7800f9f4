package dev.muster.core.controller.count;

import org.jspecify.annotations.Nullable;

/**
 * A set of references that are their own links, and so take no further object. It has many small
 * tables, since one of a million would stop the loop to grow.
 */
final class PartRefs {
  private static final int TABLE_BITS = 6;

  private final @Nullable PartRef[][] tables = new PartRef[1 << TABLE_BITS][1];
  private final int[] sizes = new int[tables.length];

  @Nullable PartRef get(PartRef like) {
    @Nullable PartRef[] table = tables[tableOf(like)];
    PartRef ref = table[slot(like, table)];
    while (ref != null && !ref.equals(like)) {
      ref = ref.next;
    }
    return ref;
  }

  /** The set has none like it. */
  void add(PartRef ref) {
    int number = tableOf(ref);
    if (++sizes[number] > tables[number].length) {
      tables[number] = doubled(tables[number]);
    }
    link(ref, tables[number]);
  }

  /** The set has this very object. */
  @SuppressWarnings("ReferenceEquality")
  void remove(PartRef ref) {
    sizes[tableOf(ref)]--;
    @Nullable PartRef[] table = tables[tableOf(ref)];
    PartRef rest = table[slot(ref, table)];
    table[slot(ref, table)] = null;
    while (rest != null) {
      PartRef first = rest;
      rest = first.next;
      first.next = null;
      if (first != ref) {
        link(first, table);
      }
    }
  }

  private static @Nullable PartRef[] doubled(@Nullable PartRef[] table) {
    @Nullable PartRef[] larger = new PartRef[2 * table.length];
    for (PartRef rest : table) {
      while (rest != null) {
        PartRef first = rest;
        rest = first.next;
        link(first, larger);
      }
    }
    return larger;
  }

  private static void link(PartRef ref, @Nullable PartRef[] table) {
    ref.next = table[slot(ref, table)];
    table[slot(ref, table)] = ref;
  }

  private static int tableOf(PartRef ref) {
    return ref.hashCode() >>> (Integer.SIZE - TABLE_BITS);
  }

  private static int slot(PartRef ref, @Nullable PartRef[] table) {
    return ref.hashCode() & (table.length - 1);
  }
}
