package dev.muster.core.shared.tree;

import java.util.BitSet;
import java.util.Objects;

/**
 * A set of ranks within a fixed range. Unlike {@link BitSet} it knows its size, and counts or adds
 * a run in time that depends on that run alone, without allocating.
 */
final class RankBits {
  private static final long[] NO_WORDS = {};

  private final int base;
  private final int capacity;

  /** Most sets are for one node or a relay's leaves, and need no more than this word. */
  private long firstWord;

  private final long[] laterWords;
  private int size;

  RankBits(int base, int capacity) {
    this.base = base;
    this.capacity = capacity;
    this.laterWords = capacity <= Long.SIZE ? NO_WORDS : new long[(capacity - 1) / Long.SIZE];
  }

  int size() {
    return size;
  }

  boolean isFull() {
    return size == capacity;
  }

  /** Whether all the ranks lie in this set's range. */
  boolean spans(Runs ranks) {
    return ranks.first() >= base && ranks.limit() <= base + capacity;
  }

  boolean contains(int rank) {
    int bit = Objects.checkIndex(rank - base, capacity);
    return (word(bit >>> 6) & (1L << bit)) != 0;
  }

  void add(int rank) {
    int bit = Objects.checkIndex(rank - base, capacity);
    addTo(bit >>> 6, 1L << bit);
  }

  void addAll(Runs ranks) {
    if (ranks.size() == 1) {
      add(ranks.first());
      return;
    }
    for (int run = 0; run < ranks.runs(); run++) {
      add(ranks.start(run) - base, ranks.end(run) - base);
    }
  }

  private void add(int from, int to) {
    for (int word = from >>> 6; word <= (to - 1) >>> 6; word++) {
      addTo(word, mask(word, from, to));
    }
  }

  private void addTo(int word, long bits) {
    long before = word(word);
    size += Long.bitCount(bits & ~before);
    setWord(word, before | bits);
  }

  private long word(int word) {
    return word == 0 ? firstWord : laterWords[word - 1];
  }

  private void setWord(int word, long bits) {
    if (word == 0) {
      firstWord = bits;
    } else {
      laterWords[word - 1] = bits;
    }
  }

  /** How many of the ranks are in this set. */
  int countOf(Runs ranks) {
    if (ranks.size() == 1) {
      return contains(ranks.first()) ? 1 : 0;
    }
    int count = 0;
    for (int run = 0; run < ranks.runs(); run++) {
      int from = ranks.start(run) - base;
      int to = ranks.end(run) - base;
      for (int word = from >>> 6; word <= (to - 1) >>> 6; word++) {
        count += Long.bitCount(word(word) & mask(word, from, to));
      }
    }
    return count;
  }

  /** The first rank from this one on that is not in the set, or the end of the range. */
  int nextAbsent(int rank) {
    return base + next(rank - base, -1L);
  }

  int[] absent() {
    int[] ranks = new int[capacity - size];
    int rank = base - 1;
    for (int i = 0; i < ranks.length; i++) {
      rank = nextAbsent(rank + 1);
      ranks[i] = rank;
    }
    return ranks;
  }

  /** Becomes equal to a superset with the same range, and returns the ranks that this adds. */
  Runs catchUpWith(RankBits superset) {
    for (int word = 0; word <= laterWords.length; word++) {
      setWord(word, word(word) ^ superset.word(word));
    }
    Runs runs = new Runs();
    int start = next(0, 0);
    while (start < capacity) {
      int end = next(start, -1L);
      runs.append(base + start, base + end);
      start = next(end, 0);
    }
    firstWord = superset.firstWord;
    System.arraycopy(superset.laterWords, 0, laterWords, 0, laterWords.length);
    size = superset.size;
    return runs;
  }

  /** The first bit from {@code from} on that differs from the bits of {@code skipped}. */
  private int next(int from, long skipped) {
    long wanted = -1L << from;
    for (int word = from >>> 6; word <= laterWords.length; word++) {
      long found = (word(word) ^ skipped) & wanted;
      if (found != 0) {
        return Math.min(capacity, word * Long.SIZE + Long.numberOfTrailingZeros(found));
      }
      wanted = -1L;
    }
    return capacity;
  }

  /** The bits of this word that lie from {@code from} up to {@code to}. */
  private static long mask(int word, int from, int to) {
    return (word == from >>> 6 ? -1L << from : -1L) & (word == (to - 1) >>> 6 ? -1L >>> -to : -1L);
  }
}
