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
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireException;
import java.util.OptionalInt;

/** All that clients can learn of an ended job, in the encodings that they get it in. */
public record ArchivedJob(JobInfo info, Explanation why) {
  private static final Codec<ArchivedJob> CODEC =
      Codec.fields(
          f ->
              new ArchivedJob(
                  f.field(ViewCodecs.JOB, ArchivedJob::info),
                  f.field(StoryCodecs.EXPLANATION, ArchivedJob::why)));

  public ArchiveRecord toRecord() {
    return ArchiveRecord.of(
            info.id(),
            OptionalInt.empty(),
            info.state().name(),
            info.endTime().orElseThrow(),
            Seal.seal(CODEC, this))
        .submittedBy(
            info.spec().user(), info.spec().key().filter(key -> info.id().index().isEmpty()));
  }

  public static ArchivedJob of(ArchiveRecord record) {
    ArchivedJob job = Seal.open(CODEC, record.bytes());
    if (!job.info.id().equals(record.job())) {
      throw new WireException("it was written for job " + job.info.id());
    }
    return job;
  }

  public Job handle() {
    return new JobHandle(info.id(), () -> completedFuture(info), () -> completedFuture(info));
  }
}
