package dev.muster.core.controller.archive;

import dev.muster.api.StepInfo;
import dev.muster.api.spi.ArchiveRecord;
import dev.muster.core.shared.journal.Seal;
import dev.muster.core.shared.view.ViewCodecs;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;

/**
 * An ended step that its job no longer lists.
 *
 * @param restarts tells it from the step of another attempt that had the same number
 */
public record ArchivedStep(StepInfo info, int restarts) {
  public ArchiveRecord toRecord() {
    WireWriter out = Seal.begin();
    ViewCodecs.STEP.write(info, out);
    return ArchiveRecord.of(
        info.id().job(),
        info.id().number(),
        info.state().name(),
        info.endTime().orElseThrow(),
        Seal.end(out.putInt(restarts)));
  }

  public static ArchivedStep of(ArchiveRecord record) {
    WireReader in = Seal.open(record.bytes());
    return new ArchivedStep(ViewCodecs.STEP.read(in), in.getInt());
  }
}
