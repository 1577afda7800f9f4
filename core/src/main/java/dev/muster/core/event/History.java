package dev.muster.core.event;

import dev.muster.api.Event;
import dev.muster.api.Evidence;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.stream.Stream;

/** The latest events of one job or node, and the evidence captured about it. */
public final class History {
  private static final int MAX_EVENTS = 64;
  private static final int MAX_EVIDENCE = 8;

  private final Deque<Event> events = new ArrayDeque<>(2);
  private List<Evidence> evidence = List.of();

  public void add(Event event) {
    if (events.size() == MAX_EVENTS) {
      events.removeFirst();
    }
    events.addLast(event);
  }

  public void add(Evidence captured) {
    int dropped = evidence.size() == MAX_EVIDENCE ? 1 : 0;
    evidence = Stream.concat(evidence.stream().skip(dropped), Stream.of(captured)).toList();
  }

  public List<Event> events() {
    return List.copyOf(events);
  }

  public List<Evidence> evidence() {
    return evidence;
  }
}
