package dev.muster.core.controller.count;

import dev.muster.core.shared.view.Histogram;
import java.util.Arrays;

/** How many things are in each state, and how long they stayed. None leaves an end state. */
public final class StateCounts<S extends Enum<S>> {
  private final long[] counts;
  private final Histogram[] stays;

  StateCounts(Class<S> states) {
    counts = new long[states.getEnumConstants().length];
    stays = new Histogram[counts.length];
    Arrays.setAll(stays, state -> new Histogram());
  }

  /** So many appear in a state or, if negative, vanish from it. */
  public void add(S state, long count) {
    counts[slot(state)] += count;
  }

  public void move(S from, S to, long stayedNanos) {
    add(from, -1);
    add(to, 1);
    stays(from).add(stayedNanos);
  }

  public long count(S state) {
    return counts[slot(state)];
  }

  public Histogram stays(S state) {
    return stays[slot(state)];
  }

  @SuppressWarnings("EnumOrdinal") // It is never stored, and this is on every job's path.
  private int slot(S state) {
    return state.ordinal();
  }
}
