package dev.muster.core.controller.job;

import dev.muster.api.JobId;
import dev.muster.api.JobState;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * How the jobs ended that have last left memory, or were last read from the archive. Neighbours
 * share a page, so that the collector has few objects to copy.
 */
final class PastVerdicts {

  /** This is more than the number of jobs that one job can depend on. */
  private static final int KEPT = 1 << 17;

  private static final int PAGE_SIZE = 32;

  /** The page that was used longest ago comes first. */
  private final Map<Long, @Nullable JobState[]> pages = new LinkedHashMap<>(16, 0.75f, true);

  private int count;

  void put(JobId job, JobState verdict) {
    @Nullable JobState[] page =
        pages.computeIfAbsent(job.value() / PAGE_SIZE, number -> new JobState[PAGE_SIZE]);
    count += page[slot(job)] == null ? 1 : 0;
    page[slot(job)] = verdict;
    if (count > KEPT) {
      var oldest = pages.values().iterator();
      for (JobState dropped : oldest.next()) {
        count -= dropped == null ? 0 : 1;
      }
      oldest.remove();
    }
  }

  Optional<JobState> of(JobId job) {
    @Nullable JobState[] page = pages.get(job.value() / PAGE_SIZE);
    return Optional.ofNullable(page == null ? null : page[slot(job)]);
  }

  private static int slot(JobId job) {
    return Math.floorMod(job.value(), PAGE_SIZE);
  }
}
