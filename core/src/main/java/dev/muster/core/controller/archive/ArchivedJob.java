package dev.muster.core.controller.archive;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.muster.api.Explanation;
import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.spi.ArchiveRecord;
import dev.muster.core.shared.journal.Seal;
import dev.muster.core.shared.view.JobHandle;
import dev.muster.core.shared.view.StoryCodecs;
import dev.muster.core.shared.view.ViewCodecs;
import dev.muster.core.shared.wire.WireException;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.util.OptionalInt;

/** All that clients can learn of an ended job, in the encodings that they get it in. */
public record ArchivedJob(JobInfo info, Explanation why) {
  public ArchiveRecord toRecord() {
    WireWriter out = Seal.begin();
    ViewCodecs.JOB.write(info, out);
    StoryCodecs.EXPLANATION.write(why, out);
    return ArchiveRecord.of(
            info.id(),
            OptionalInt.empty(),
            info.state().name(),
            info.endTime().orElseThrow(),
            Seal.end(out))
        .submittedBy(
            info.spec().user(), info.spec().key().filter(key -> info.id().index().isEmpty()));
  }

  public static ArchivedJob of(ArchiveRecord record) {
    WireReader in = Seal.open(record.bytes());
    ArchivedJob job = new ArchivedJob(ViewCodecs.JOB.read(in), StoryCodecs.EXPLANATION.read(in));
    if (!job.info.id().equals(record.job())) {
      throw new WireException("it was written for job " + job.info.id());
    }
    return job;
  }

  public Job handle() {
    return new JobHandle(info.id(), () -> completedFuture(info), () -> completedFuture(info));
  }
}
