package dev.muster.local.cluster;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A thread-safe list whose members come and go all the time. Each keeps its place, and so leaves
 * without a search or a hash.
 */
public final class Roster<T> {
  private final Place head = new Place(null);

  /** One member's place. */
  public final class Place {
    private final @Nullable T member;
    private Place earlier = this;
    private Place later = this;

    private Place(@Nullable T member) {
      this.member = member;
    }

    /** Returns false if it had left already. */
    public boolean leave() {
      synchronized (Roster.this) {
        boolean listed = later != this;
        earlier.later = later;
        later.earlier = earlier;
        earlier = this;
        later = this;
        return listed;
      }
    }
  }

  public synchronized Place add(T member) {
    Place place = new Place(member);
    place.earlier = head.earlier;
    place.later = head;
    head.earlier.later = place;
    head.earlier = place;
    return place;
  }

  /** Takes all members off the list, and gives them, oldest first. */
  public synchronized List<T> drain() {
    List<T> all = new ArrayList<>();
    for (Place first = head.later; first.member != null; first = head.later) {
      all.add(first.member);
      first.leave();
    }
    return all;
  }
}
