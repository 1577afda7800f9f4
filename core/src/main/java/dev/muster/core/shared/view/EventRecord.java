package dev.muster.core.shared.view;

import dev.muster.api.Event;
import dev.muster.api.JobId;
import dev.muster.api.StepId;
import java.time.Instant;
import java.util.Optional;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * An event. It is kept for every transition, so absent parts are null and not wrapped.
 *
 * @param about the state that was entered, or for an event that tells of a hold, the hold's cause
 */
public record EventRecord(
    long cursor,
    Instant time,
    Event.Type type,
    @Nullable JobId jobId,
    @Nullable StepId stepId,
    @Nullable String nodeName,
    @Nullable String about,
    String message)
    implements Event {
  public Event saying(String other) {
    return new EventRecord(cursor, time, type, jobId, stepId, nodeName, about, other);
  }

  @Override
  public Optional<JobId> job() {
    return Optional.ofNullable(jobId);
  }

  @Override
  public Optional<StepId> step() {
    return Optional.ofNullable(stepId);
  }

  @Override
  public Optional<String> node() {
    return Optional.ofNullable(nodeName);
  }

  @Override
  public Optional<String> state() {
    return isOfHold() ? Optional.empty() : Optional.ofNullable(about);
  }

  /** Whether its message has a hold's reason. A note has one if it names the hold's cause. */
  boolean isOfHold() {
    return type == Type.NODE_DRAINED
        || type == Type.NODE_UNDRAINED
        || (type == Type.NODE_NOTE && about != null);
  }

  @Override
  public String toString() {
    StringJoiner text = new StringJoiner(" ").add(time.toString());
    if (jobId != null) {
      text.add(stepId != null ? "step " + stepId : "job " + jobId);
    }
    if (nodeName != null) {
      text.add(jobId != null ? "on " + nodeName : nodeName);
    }
    return text.add(state().orElse(type.name())) + ": " + message;
  }
}
