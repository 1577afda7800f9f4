package dev.muster.core.controller.queue;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.ToLongFunction;

/**
 * A lane's jobs or the running attempts, in order of their turns. They lie in short sorted lists
 * under a tree, as in the leaves of a B+ tree. Nearly all join at the end, which takes no search
 * and no object.
 */
final class SortedDeque<T> implements Iterable<T> {
  private static final int LEAF = 64;
  private static final int FIRST_ROOM = 4;

  private static final Key LEAST = new Key(Long.MIN_VALUE, Long.MIN_VALUE);

  private record Key(long turn, long tie) implements Comparable<Key> {
    @Override
    public int compareTo(Key other) {
      return turn != other.turn ? Long.compare(turn, other.turn) : Long.compare(tie, other.tie);
    }
  }

  private final ToLongFunction<T> turnOf;
  private final ToLongFunction<T> tieOf;

  /** No leaf is empty. Each has the turns from its own key up to the next leaf's. */
  private final NavigableMap<Key, ArrayList<T>> leaves = new TreeMap<>();

  // Both are valid only while there is a job.
  private List<T> head = List.of();
  private List<T> tail = List.of();

  /** No job has a later turn, and no leaf a higher key. */
  private long latestTurn = Long.MIN_VALUE;

  private long latestTie = Long.MIN_VALUE;

  private int size;

  /** No two jobs may have the same turn. */
  SortedDeque(ToLongFunction<T> turnOf) {
    this(turnOf, job -> 0);
  }

  /** Jobs with the same turn are in order of the second number, which must tell them apart. */
  SortedDeque(ToLongFunction<T> turnOf, ToLongFunction<T> tieOf) {
    this.turnOf = turnOf;
    this.tieOf = tieOf;
  }

  int size() {
    return size;
  }

  boolean isEmpty() {
    return size == 0;
  }

  T first() {
    return head.get(0);
  }

  T last() {
    return tail.get(tail.size() - 1);
  }

  @Override
  public Iterator<T> iterator() {
    return all().iterator();
  }

  Iterable<T> all() {
    return Iterables.concat(leaves.values());
  }

  /** One of its jobs, and those behind that. */
  Iterable<T> from(T job) {
    return Iterables.concat(List.of(job), behind(job));
  }

  /** Those with a later turn than this job, which need not be among them. */
  Iterable<T> behind(T job) {
    Map.Entry<Key, ArrayList<T>> leaf = leaves.floorEntry(keyOf(job));
    if (leaf == null) {
      return all();
    }
    List<T> jobs = leaf.getValue();
    int found = search(jobs, job);
    return Iterables.concat(
        jobs.subList(found < 0 ? -found - 1 : found + 1, jobs.size()),
        Iterables.concat(leaves.tailMap(leaf.getKey(), false).values()));
  }

  /** Returns whether the job has become the first. */
  boolean add(T job) {
    long turn = turnOf.applyAsLong(job);
    long tie = tieOf.applyAsLong(job);
    if (size > 0 && (turn < latestTurn || (turn == latestTurn && tie <= latestTie))) {
      return insert(job);
    }
    latestTurn = turn;
    latestTie = tie;
    if (size++ > 0 && tail.size() < LEAF) {
      tail.add(job);
    } else {
      addLeaf(size == 1 ? LEAST : new Key(turn, tie), List.of(job));
    }
    return size == 1;
  }

  private boolean insert(T job) {
    if (keyOf(job).compareTo(leaves.firstKey()) < 0) {
      leaves.put(LEAST, leaves.pollFirstEntry().getValue());
    }
    List<T> jobs = requireNonNull(leaves.floorEntry(keyOf(job))).getValue();
    int found = search(jobs, job);
    if (found < 0) {
      jobs.add(-found - 1, job);
      size++;
    }
    if (jobs.size() > LEAF) {
      List<T> half = jobs.subList(LEAF / 2, jobs.size());
      addLeaf(keyOf(half.get(0)), half);
      half.clear();
    }
    return first() == job;
  }

  /** Returns whether the job was the first. It need not be among them. */
  boolean remove(T job) {
    boolean wasFirst = size > 0 && first() == job;
    if (wasFirst && head.size() > 1) {
      head.remove(0);
      size--;
      return true;
    }
    Map.Entry<Key, ArrayList<T>> leaf = leaves.floorEntry(keyOf(job));
    if (leaf == null || !leaf.getValue().remove(job)) {
      return false;
    }
    size--;
    if (leaf.getValue().isEmpty()) {
      leaves.remove(leaf.getKey());
      findEnds();
    } else if (leaf.getValue().size() <= LEAF / 8) {
      leaf.getValue().trimToSize();
    }
    return wasFirst;
  }

  private int search(List<T> jobs, T job) {
    return Collections.binarySearch(jobs, job, this::compare);
  }

  private int compare(T one, T other) {
    int byTurn = Long.compare(turnOf.applyAsLong(one), turnOf.applyAsLong(other));
    return byTurn != 0 ? byTurn : Long.compare(tieOf.applyAsLong(one), tieOf.applyAsLong(other));
  }

  private Key keyOf(T job) {
    return new Key(turnOf.applyAsLong(job), tieOf.applyAsLong(job));
  }

  private void addLeaf(Key key, List<T> jobs) {
    // A lane that has filled one leaf is likely to fill the next.
    ArrayList<T> leaf = new ArrayList<>(leaves.isEmpty() ? FIRST_ROOM : LEAF);
    leaf.addAll(jobs);
    leaves.put(key, leaf);
    findEnds();
  }

  private void findEnds() {
    head = leaves.isEmpty() ? List.of() : leaves.firstEntry().getValue();
    tail = leaves.isEmpty() ? List.of() : leaves.lastEntry().getValue();
  }
}
