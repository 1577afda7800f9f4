package dev.muster.core.shared.view;

import dev.muster.api.Event;
import dev.muster.api.Evidence;
import dev.muster.api.Explanation;
import dev.muster.api.JobId;
import dev.muster.api.StepId;
import dev.muster.api.Wait;
import dev.muster.core.shared.protocol.Codecs;
import dev.muster.core.shared.protocol.Fields;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.util.List;
import java.util.Optional;

/** Encodings of events and explanations. */
public final class StoryCodecs {
  private static final Codec<Optional<String>> MAYBE_TEXT = Codec.TEXT.optional();
  private static final Codec<Optional<JobId>> MAYBE_JOB = Codecs.JOB_ID.optional();
  private static final Codec<Optional<StepId>> MAYBE_STEP = Codecs.STEP_ID.optional();

  public static final Codec<Event> EVENT =
      Codec.record(StoryCodecs::putEvent, StoryCodecs::getEvent);
  public static final Codec<Evidence> EVIDENCE =
      Codec.record(StoryCodecs::putEvidence, StoryCodecs::getEvidence);
  public static final Codec<List<Wait>> WAITS =
      Codec.record(StoryCodecs::putWait, StoryCodecs::getWait).list();
  public static final Codec<Explanation> EXPLANATION =
      Codec.record(StoryCodecs::putExplanation, StoryCodecs::getExplanation);
  public static final Codec<EventBatch> BATCH =
      Codec.record(
          (batch, out) -> {
            EVENT.list().write(batch.events(), out.putLong(batch.missed()));
            out.putLong(batch.cursor());
          },
          in -> new EventBatch(in.getLong(), EVENT.list().read(in), in.getLong()));

  private StoryCodecs() {}

  private static void putEvent(Event event, WireWriter out) {
    Codec.INSTANT.write(event.time(), out.putLong(event.cursor()));
    Fields.putEnum(out, event.type());
    MAYBE_JOB.write(event.job(), out);
    MAYBE_STEP.write(event.step(), out);
    MAYBE_TEXT.write(event.node(), out);
    MAYBE_TEXT.write(event.state(), out);
    out.putString(event.message());
  }

  private static Event getEvent(WireReader in) {
    return new EventRecord(
        in.getLong(),
        Codec.INSTANT.read(in),
        Fields.getEnum(in, Event.Type.class),
        MAYBE_JOB.read(in).orElse(null),
        MAYBE_STEP.read(in).orElse(null),
        MAYBE_TEXT.read(in).orElse(null),
        MAYBE_TEXT.read(in).orElse(null),
        in.getString());
  }

  private static void putWait(Wait wait, WireWriter out) {
    Fields.putEnum(out, wait.kind());
    MAYBE_JOB.write(wait.job(), out);
    MAYBE_STEP.write(wait.step(), out);
    MAYBE_TEXT.write(wait.node(), out);
    Codec.INSTANT.write(wait.since(), out.putString(wait.detail()));
    Codec.INSTANT.optional().write(wait.deadline(), out);
    Codec.INSTANT.write(((WaitView) wait).asOf(), out.putString(wait.outcome()));
  }

  private static Wait getWait(WireReader in) {
    return new WaitView(
        Fields.getEnum(in, Wait.Kind.class),
        MAYBE_JOB.read(in),
        MAYBE_STEP.read(in),
        MAYBE_TEXT.read(in),
        in.getString(),
        Codec.INSTANT.read(in),
        Codec.INSTANT.optional().read(in),
        in.getString(),
        Codec.INSTANT.read(in));
  }

  private static void putEvidence(Evidence evidence, WireWriter out) {
    Codec.INSTANT.write(evidence.time(), out);
    MAYBE_JOB.write(evidence.job(), out.putString(evidence.node()));
    out.putString(evidence.summary())
        .putString(evidence.text())
        .putBoolean(((EvidenceRecord) evidence).forOwner());
  }

  private static Evidence getEvidence(WireReader in) {
    return new EvidenceRecord(
        Codec.INSTANT.read(in),
        in.getString(),
        MAYBE_JOB.read(in),
        in.getString(),
        in.getString(),
        in.hasMore() && in.getBoolean());
  }

  private static void putExplanation(Explanation why, WireWriter out) {
    WAITS.write(
        why.waits(), out.putString(((ExplanationView) why).headline()).putString(why.state()));
    Codec.INSTANT.optional().write(why.estimatedStart(), out);
    EVENT.list().write(why.history(), out);
    EVIDENCE.list().write(why.evidence(), out);
  }

  private static Explanation getExplanation(WireReader in) {
    return new ExplanationView(
        in.getString(),
        in.getString(),
        WAITS.read(in),
        Codec.INSTANT.optional().read(in),
        EVENT.list().read(in),
        EVIDENCE.list().read(in));
  }
}
