package dev.muster.core.agent.work;

import java.util.HashMap;
import java.util.Map;
import java.util.function.LongPredicate;

/** A set of attempts' ids. Those of a busy node are close together, so 64 share a word. */
final class AttemptSet {
  private final Map<Long, long[]> words = new HashMap<>();

  /** Returns false if it was there already. */
  boolean add(long attempt) {
    long[] word = words.computeIfAbsent(attempt >> 6, number -> new long[1]);
    long before = word[0];
    word[0] |= 1L << (attempt & 63);
    return word[0] != before;
  }

  boolean contains(long attempt) {
    long[] word = words.get(attempt >> 6);
    return word != null && (word[0] & (1L << (attempt & 63))) != 0;
  }

  void removeIf(LongPredicate gone) {
    words.forEach(
        (number, word) -> {
          for (long left = word[0]; left != 0; left &= left - 1) {
            if (gone.test((number << 6) | Long.numberOfTrailingZeros(left))) {
              word[0] &= ~Long.lowestOneBit(left);
            }
          }
        });
    words.values().removeIf(word -> word[0] == 0);
  }
}
