package dev.muster.core.event;

import dev.muster.api.Event;
import dev.muster.api.Evidence;
import dev.muster.core.journal.Fact;
import dev.muster.core.journal.Journal;
import dev.muster.core.journal.Recovered;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.stream.Stream;

/** The latest events of one job or node, and the evidence captured about it. */
public final class History {
  private static final int MAX_EVENTS = 64;
  private static final int MAX_EVIDENCE = 8;

  private final Journal journal;
  private final long owner;
  private final Deque<Event> events = new ArrayDeque<>(2);
  private List<Evidence> evidence = List.of();
  private long evidenceCount;

  /** The owner is a job's id, or the negative of a node's number. */
  public History(Journal journal, long owner) {
    this.journal = journal;
    this.owner = owner;
  }

  public void add(Event event) {
    if (events.size() == MAX_EVENTS) {
      journal.remove(Fact.Kind.EVENT.of(owner, events.removeFirst().cursor()));
    }
    events.addLast(event);
    journal.put(
        Fact.Kind.EVENT.of(owner, event.cursor()), out -> StoryCodecs.EVENT.write(event, out));
  }

  public void add(Evidence captured) {
    keep(captured);
    journal.remove(Fact.Kind.EVIDENCE.of(owner, evidenceCount - MAX_EVIDENCE));
    journal.put(
        Fact.Kind.EVIDENCE.of(owner, evidenceCount++),
        out -> StoryCodecs.EVIDENCE.write(captured, out));
  }

  public List<Event> events() {
    return List.copyOf(events);
  }

  public List<Evidence> evidence() {
    return evidence;
  }

  public void restore(Recovered stored) {
    stored.forEach(
        Fact.Kind.EVENT, owner, (fact, in) -> events.addLast(StoryCodecs.EVENT.read(in)));
    stored.forEach(
        Fact.Kind.EVIDENCE,
        owner,
        (fact, in) -> {
          keep(StoryCodecs.EVIDENCE.read(in));
          evidenceCount = fact.item() + 1;
        });
  }

  /** Its job or node is forgotten. */
  public void erase() {
    events.forEach(event -> journal.remove(Fact.Kind.EVENT.of(owner, event.cursor())));
    for (int age = 1; age <= evidence.size(); age++) {
      journal.remove(Fact.Kind.EVIDENCE.of(owner, evidenceCount - age));
    }
  }

  private void keep(Evidence captured) {
    int dropped = evidence.size() == MAX_EVIDENCE ? 1 : 0;
    evidence = Stream.concat(evidence.stream().skip(dropped), Stream.of(captured)).toList();
  }
}
