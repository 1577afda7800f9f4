package dev.muster.core.controller.node;

import static java.util.Objects.requireNonNull;

import java.util.AbstractList;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A node's shares in order of attempt, with no object for an entry. Nearly all join at the end, and
 * most leave near the start, so the entries are a range of an array that shrinks from either side.
 */
final class Shares extends AbstractList<Share> {
  private static final long[] NO_ATTEMPTS = {};
  private static final Share[] NO_SHARES = {};
  private static final int MIN_CAPACITY = 4;

  private long[] attempts = NO_ATTEMPTS;
  private @Nullable Share[] shares = NO_SHARES;
  private int from;
  private int to;

  @Override
  public int size() {
    return to - from;
  }

  @Override
  public Share get(int index) {
    return requireNonNull(shares[from + Objects.checkIndex(index, size())]);
  }

  @Nullable Share of(long attempt) {
    int at = search(attempt);
    return at < 0 ? null : shares[at];
  }

  boolean has(long attempt) {
    return search(attempt) >= 0;
  }

  /** Replaces any share of the same attempt. */
  void put(Share share) {
    if (to == shares.length) {
      makeRoom();
    }
    int at = search(share.attempt);
    if (at < 0) {
      at = -at - 1;
      move(at, at + 1, to++ - at);
    }
    attempts[at] = share.attempt;
    shares[at] = share;
    modCount++;
  }

  /** Returns whether the attempt had a share. */
  boolean drop(long attempt) {
    int at = search(attempt);
    if (at < 0) {
      return false;
    }
    if (at - from < to - at) {
      move(from, from + 1, at - from);
      shares[from++] = null;
    } else {
      move(at + 1, at, --to - at);
      shares[to] = null;
    }
    if (from == to) {
      from = 0;
      to = 0;
    }
    modCount++;
    return true;
  }

  private int search(long attempt) {
    return from == to || attempt > attempts[to - 1]
        ? -to - 1
        : Arrays.binarySearch(attempts, from, to, attempt);
  }

  private void move(int source, int target, int count) {
    if (count > 0) {
      System.arraycopy(attempts, source, attempts, target, count);
      System.arraycopy(shares, source, shares, target, count);
    }
  }

  private void makeRoom() {
    int size = size();
    if (size < from) {
      move(from, 0, size);
      Arrays.fill(shares, from, to, null);
    } else {
      int end = from + Math.max(MIN_CAPACITY, 2 * size + 1);
      attempts = Arrays.copyOfRange(attempts, from, end);
      shares = Arrays.copyOfRange(shares, from, end);
    }
    from = 0;
    to = size;
  }
}
