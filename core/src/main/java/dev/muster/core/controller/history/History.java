package dev.muster.core.controller.history;

import com.google.common.base.Ascii;
import dev.muster.api.Event;
import dev.muster.api.Evidence;
import dev.muster.api.Progress;
import dev.muster.core.controller.count.Weights;
import dev.muster.core.shared.journal.Durable;
import dev.muster.core.shared.journal.Encoding;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.protocol.LogTail;
import dev.muster.core.shared.view.AttemptView;
import dev.muster.core.shared.view.StoryCodecs;
import dev.muster.core.shared.view.ViewCodecs;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The latest events of one job or node, the evidence about it, and a job's past attempts.
 *
 * <p>The events that come between two commits are one fact, which is named after the first of them.
 */
public final class History implements Durable {
  /** Each has a bit in {@link #firstsOfFacts}. */
  private static final int MAX_EVENTS = Long.SIZE;

  private static final int MAX_EVIDENCE = 8;
  private static final int MAX_ATTEMPTS = 20;
  private static final int MAX_TEXT = 64 * 1024;
  private static final int RECENT_EVENTS = 16;
  private static final int EVENTS_OF_AN_ATTEMPT = 6;
  private static final Event[] NO_EVENTS = {};
  private static final long[] NO_FACTS = {};

  private final Journal journal;
  private final long owner;

  /** The array has no spare room, since most jobs in a long queue have one event. */
  private Event[] events = NO_EVENTS;

  /** Has a bit for the place of each event that a fact is named after. */
  private long firstsOfFacts;

  /** So many events at the end have come since the last commit. */
  private byte unsaved;

  private boolean erased;

  /**
   * After a restart, the events stay encoded in the facts that are named after these cursors, until
   * they are needed. The collector would otherwise have to copy millions of objects.
   */
  private long[] unreadFacts = NO_FACTS;

  private int unreadEvents;

  private List<Evidence> evidence = List.of();
  private long evidenceCount;
  private List<AttemptView> attempts = List.of();

  /** Null unless a function of the job has logged, or reported progress. */
  private @Nullable JobLog log;

  /** The owner is a job's id, or the negative of a node's number. */
  public History(Journal journal, long owner) {
    this.journal = journal;
    this.owner = owner;
  }

  /** Adds the last events of the histories to what was captured. */
  public static String withRecentEvents(String captured, List<History> histories) {
    StringBuilder text = new StringBuilder(captured).append("Last events:\n");
    histories.stream()
        .map(History::events)
        .flatMap(events -> events.stream().skip(Math.max(0, events.size() - RECENT_EVENTS)))
        .sorted(Comparator.comparingLong(Event::cursor))
        .distinct()
        .forEach(event -> text.append("  ").append(event).append('\n'));
    return Ascii.truncate(text, MAX_TEXT, "...");
  }

  public void add(Event event) {
    read();
    keep(event);
    if (journal.isKept() && unsaved++ == 0) {
      journal.touch(this);
    }
  }

  @Override
  public void save(Journal to) {
    if (erased) {
      return;
    }
    int saved = events.length - unsaved;
    // The oldest events have lost their fact if the one that it was named after is forgotten.
    saveEvents(0, Math.min(saved, Long.numberOfTrailingZeros(firstsOfFacts)));
    saveEvents(saved, events.length);
    unsaved = 0;
  }

  private void saveEvents(int from, int to) {
    if (from < to) {
      firstsOfFacts |= 1L << from;
      journal.putLive(factOf(events[from]), encoding(Arrays.copyOfRange(events, from, to)));
    }
  }

  public void add(Evidence captured) {
    evidence = appended(evidence, captured, MAX_EVIDENCE);
    journal.remove(Fact.Kind.EVIDENCE.of(owner, evidenceCount - MAX_EVIDENCE));
    journal.put(Fact.Kind.EVIDENCE.of(owner, evidenceCount++), StoryCodecs.EVIDENCE, captured);
  }

  public void add(AttemptView past) {
    if (attempts.size() == MAX_ATTEMPTS) {
      journal.remove(factOf(attempts.get(0)));
    }
    attempts = appended(attempts, past, MAX_ATTEMPTS);
    journal.put(factOf(past), ViewCodecs.ATTEMPT, past);
  }

  /** Keeps only about as much as the last attempt has added, since memory is short. */
  public void shed() {
    read();
    forgetOldest(Math.max(0, events.length - EVENTS_OF_AN_ATTEMPT));
    journal.touch(this);
    for (; evidence.size() > 1; evidence = withoutFirst(evidence)) {
      journal.remove(Fact.Kind.EVIDENCE.of(owner, evidenceCount - evidence.size()));
    }
    for (; attempts.size() > 1; attempts = withoutFirst(attempts)) {
      journal.remove(factOf(attempts.get(0)));
    }
    if (log != null) {
      log.shed();
    }
  }

  /** The bytes of heap that it takes. Evidence is held twice, since the journal keeps a copy. */
  public long weight() {
    long weight =
        (long) Weights.EVENT * (events.length + unreadEvents) + (log == null ? 0 : log.weight());
    for (int i = 0; i < evidence.size(); i++) {
      weight += 2L * evidence.get(i).text().length();
    }
    for (int i = 0; i < attempts.size(); i++) {
      weight += Weights.of(attempts.get(i));
    }
    return weight;
  }

  public List<Event> events() {
    read();
    return List.of(events);
  }

  public List<Evidence> evidence() {
    return evidence;
  }

  public List<AttemptView> attempts() {
    return attempts;
  }

  /** The log to add to, which is made now if there is none. */
  public JobLog log() {
    log = log == null ? new JobLog(journal, owner) : log;
    return log;
  }

  public List<LogTail> logs() {
    return log == null ? List.of() : log.tails();
  }

  /** The progress of the attempt that followed so many restarts. */
  public Optional<Progress> progress(int restarts) {
    return log == null ? Optional.empty() : log.progress(restarts);
  }

  public void restore(Recovered stored) {
    stored.forEach(
        Fact.Kind.PAST_ATTEMPT,
        owner,
        ViewCodecs.ATTEMPT,
        (fact, past) -> attempts = appended(attempts, past, MAX_ATTEMPTS));
    stored.forEach(
        Fact.Kind.EVENT,
        owner,
        StoryCodecs.EVENTS,
        (fact, together) -> {
          unreadFacts = Arrays.copyOf(unreadFacts, unreadFacts.length + 1);
          unreadFacts[unreadFacts.length - 1] = fact.item();
          unreadEvents += together.size();
        });
    stored.forEach(
        Fact.Kind.EVIDENCE,
        owner,
        StoryCodecs.EVIDENCE,
        (fact, captured) -> {
          evidence = appended(evidence, captured, MAX_EVIDENCE);
          evidenceCount = fact.item() + 1;
        });
    log = owner > 0 && unreadEvents > 0 ? JobLog.restore(journal, owner, stored) : null;
  }

  private void read() {
    for (long cursor : unreadFacts) {
      Fact fact = Fact.Kind.EVENT.of(owner, cursor);
      List<Event> together = journal.get(fact, StoryCodecs.EVENTS);
      together.forEach(this::keep);
      firstsOfFacts |= 1L << (events.length - together.size());
      journal.restored(fact, encoding(together.toArray(NO_EVENTS)));
    }
    unreadFacts = NO_FACTS;
    unreadEvents = 0;
  }

  /** Removes its facts from the journal, since its job or node is forgotten. */
  public void erase() {
    if (!journal.isKept()) {
      return;
    }
    if (log != null) {
      log.erase();
    }
    read();
    erased = true;
    removeFacts(firstsOfFacts);
    attempts.forEach(past -> journal.remove(factOf(past)));
    for (int age = 1; age <= evidence.size(); age++) {
      journal.remove(Fact.Kind.EVIDENCE.of(owner, evidenceCount - age));
    }
  }

  private static Encoding encoding(Event[] together) {
    return () -> StoryCodecs.EVENTS.toBytes(Arrays.asList(together));
  }

  private void keep(Event event) {
    if (events.length == MAX_EVENTS) {
      forgetOldest(1);
    }
    events = Arrays.copyOf(events, events.length + 1);
    events[events.length - 1] = event;
  }

  private void forgetOldest(int count) {
    removeFacts(firstsOfFacts & ((1L << count) - 1));
    firstsOfFacts >>>= count;
    events = Arrays.copyOfRange(events, count, events.length);
    unsaved = (byte) Math.min(unsaved, events.length);
  }

  private void removeFacts(long places) {
    for (long left = places; left != 0; left &= left - 1) {
      journal.remove(factOf(events[Long.numberOfTrailingZeros(left)]));
    }
  }

  private Fact factOf(Event first) {
    return Fact.Kind.EVENT.of(owner, first.cursor());
  }

  private Fact factOf(AttemptView past) {
    return Fact.Kind.PAST_ATTEMPT.of(owner, past.restarts());
  }

  private static <T> List<T> withoutFirst(List<T> kept) {
    return kept.stream().skip(1).toList();
  }

  private static <T> List<T> appended(List<T> kept, T next, int most) {
    return Stream.concat(kept.stream().skip(kept.size() == most ? 1 : 0), Stream.of(next)).toList();
  }
}
