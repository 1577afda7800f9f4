package dev.muster.core.shared.view;

import static dev.muster.core.shared.wire.Codec.INSTANT;
import static dev.muster.core.shared.wire.Codec.TEXT;

import dev.muster.api.Event;
import dev.muster.api.Evidence;
import dev.muster.api.Explanation;
import dev.muster.api.Wait;
import dev.muster.core.shared.protocol.Codecs;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Fields;
import java.util.List;

/** The layouts of events and explanations. The journal and the archive store them. */
public final class StoryCodecs {
  public static final Codec<Event> EVENT = Codec.record(StoryCodecs::event);

  /** One event after another, so a list of one has the bytes of {@link #EVENT}. */
  public static final Codec<List<Event>> EVENTS = Codec.fields(StoryCodecs::event).repeated();

  public static final Codec<Evidence> EVIDENCE = Codec.record(StoryCodecs::evidence);
  public static final Codec<List<Wait>> WAITS = Codec.record(StoryCodecs::waiting).list();
  public static final Codec<Explanation> EXPLANATION = Codec.record(StoryCodecs::explanation);
  public static final Codec<EventBatch> BATCH =
      Codec.record(
          f ->
              new EventBatch(
                  f.int64(EventBatch::missed),
                  f.field(EVENT.list(), EventBatch::events),
                  f.int64(EventBatch::cursor)));

  private static final Codec<Event.Type> TYPE = Codec.of(Event.Type.class, Event.Type.UNRECOGNIZED);
  private static final Codec<Wait.Kind> KIND = Codec.of(Wait.Kind.class, Wait.Kind.UNRECOGNIZED);

  private StoryCodecs() {}

  private static Event event(Fields<Event> f) {
    return new EventRecord(
        f.int64(Event::cursor),
        f.field(INSTANT, Event::time),
        f.field(TYPE, Event::type),
        f.optional(Codecs.JOB_ID, Event::job).orElse(null),
        f.optional(Codecs.STEP_ID, Event::step).orElse(null),
        f.optional(TEXT, Event::node).orElse(null),
        f.nullable(TEXT, event -> ((EventRecord) event).about()),
        f.text(Event::message));
  }

  private static Wait waiting(Fields<Wait> f) {
    return new WaitView(
        f.field(KIND, Wait::kind),
        f.optional(Codecs.JOB_ID, Wait::job),
        f.optional(Codecs.STEP_ID, Wait::step),
        f.optional(TEXT, Wait::node),
        f.text(Wait::detail),
        f.field(INSTANT, Wait::since),
        f.optional(INSTANT, Wait::deadline),
        f.text(Wait::outcome),
        f.field(INSTANT, wait -> ((WaitView) wait).asOf()));
  }

  private static Evidence evidence(Fields<Evidence> f) {
    return new EvidenceRecord(
        f.field(INSTANT, Evidence::time),
        f.text(Evidence::node),
        f.optional(Codecs.JOB_ID, Evidence::job),
        f.text(Evidence::summary),
        f.text(Evidence::text),
        f.hasMore() && f.flag(evidence -> ((EvidenceRecord) evidence).forOwner()));
  }

  private static Explanation explanation(Fields<Explanation> f) {
    return new ExplanationView(
        f.text(why -> ((ExplanationView) why).headline()),
        f.text(Explanation::state),
        f.field(WAITS, Explanation::waits),
        f.optional(INSTANT, Explanation::estimatedStart),
        f.field(EVENT.list(), Explanation::history),
        f.field(EVIDENCE.list(), Explanation::evidence));
  }
}
