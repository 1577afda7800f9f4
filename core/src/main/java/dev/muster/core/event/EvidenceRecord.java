package dev.muster.core.event;

import com.google.common.base.Ascii;
import dev.muster.api.Event;
import dev.muster.api.Evidence;
import dev.muster.api.JobId;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * Evidence from a node, completed with what the controller saw.
 *
 * @param forOwner whether it tells only of the job's own code, so that the job's owner may see it
 */
public record EvidenceRecord(
    Instant time, String node, Optional<JobId> job, String summary, String text, boolean forOwner)
    implements Evidence {
  /** The most characters that a node sends. */
  public static final int MAX_CAPTURED = 48 * 1024;

  private static final int MAX_TEXT = 64 * 1024;
  private static final int RECENT_EVENTS = 16;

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

  @Override
  public String toString() {
    return node + ": " + summary + "\n" + text;
  }
}
