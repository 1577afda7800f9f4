package dev.muster.core.controller.archive;

import dev.muster.api.StepInfo;
import dev.muster.api.spi.ArchiveRecord;
import dev.muster.core.shared.journal.Seal;
import dev.muster.core.shared.view.ViewCodecs;
import dev.muster.core.shared.wire.Codec;

/**
 * An ended step that its job no longer lists.
 *
 * @param restarts tells it from the step of another attempt that had the same number
 */
public record ArchivedStep(StepInfo info, int restarts) {
  private static final Codec<ArchivedStep> CODEC =
      Codec.fields(
          f ->
              new ArchivedStep(
                  f.field(ViewCodecs.STEP, ArchivedStep::info), f.int32(ArchivedStep::restarts)));

  public ArchiveRecord toRecord() {
    return ArchiveRecord.of(
        info.id().job(),
        info.id().number(),
        info.state().name(),
        info.endTime().orElseThrow(),
        Seal.seal(CODEC, this));
  }

  public static ArchivedStep of(ArchiveRecord record) {
    return Seal.open(CODEC, record.bytes());
  }
}
