package dev.muster.core.shared.view;

import dev.muster.api.Event;
import dev.muster.api.Evidence;
import dev.muster.api.Explanation;
import dev.muster.api.StepInfo;
import dev.muster.api.Wait;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** An answer to {@code why}. */
public record ExplanationView(
    String headline,
    String state,
    List<Wait> waits,
    Optional<Instant> estimatedStart,
    List<Event> history,
    List<Evidence> evidence)
    implements Explanation {
  private static final int MAX_WAITS = 100;
  private static final int WAITS_IN_TEXT = 4;

  public ExplanationView {
    waits = List.copyOf(waits.subList(0, Math.min(waits.size(), MAX_WAITS)));
  }

  /** From the explanation of its job. */
  public static Explanation ofEndedStep(StepInfo step, Explanation job) {
    return new ExplanationView(
        step.toString(),
        step.state().name(),
        List.of(),
        Optional.empty(),
        job.history().stream()
            .filter(event -> event.step().equals(Optional.of(step.id())))
            .toList(),
        job.evidence());
  }

  public Explanation withFirst(Wait wait) {
    return new ExplanationView(
        headline,
        state,
        Stream.concat(Stream.of(wait), waits.stream()).toList(),
        estimatedStart,
        history,
        evidence);
  }

  @Override
  public String toString() {
    StringBuilder text = new StringBuilder(headline).append(headline.endsWith(".") ? "" : ".");
    List<String> sentences = Wait.sentences(waits);
    sentences.stream().limit(WAITS_IN_TEXT).forEach(wait -> text.append(' ').append(wait));
    if (sentences.size() > WAITS_IN_TEXT) {
      text.append(" There are more waits.");
    }
    estimatedStart.ifPresent(
        time ->
            text.append(" It is expected to start at ")
                .append(time.plusMillis(500).truncatedTo(ChronoUnit.SECONDS))
                .append('.'));
    return text.toString();
  }
}
