package dev.muster.core.controller.job;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Comparators;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import dev.muster.api.ClusterConfig;
import dev.muster.core.controller.archive.ArchivedJob;
import dev.muster.core.shared.loop.ReadAhead;
import dev.muster.core.shared.loop.Timer;
import dev.muster.core.shared.protocol.JobResult;
import dev.muster.core.shared.protocol.LogTail;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The ended jobs that are still in memory, oldest first. They leave when there are too many, and
 * with an archive also when they are old enough.
 */
final class EndedJobs {
  private final Jobs jobs;
  private final Deque<JobMachine> ended = new ArrayDeque<>();

  /** A job that is requeued is not searched for. Its earliest places are void, this many. */
  private final Multiset<JobMachine> revived = HashMultiset.create();

  private final ReadAhead<JobMachine> readAhead = new ReadAhead<>(JobMachine::readAhead);
  private Timer next = Timer.NONE;
  private boolean awaitsCommit;

  EndedJobs(Jobs jobs) {
    this.jobs = jobs;
  }

  int size() {
    return ended.size() - revived.size();
  }

  void add(JobMachine job) {
    ended.addLast(job);
    if (next == Timer.NONE || areTooMany()) {
      evict();
    }
  }

  /** Ended jobs give way to new ones. */
  void makeRoom() {
    if (areTooMany()) {
      evict();
    }
  }

  void remove(JobMachine job) {
    revived.add(job);
    if (revived.size() > size()) {
      for (int left = ended.size(); left > 0; left--) {
        JobMachine oldest = ended.removeFirst();
        if (!revived.remove(oldest)) {
          ended.addLast(oldest);
        }
      }
    }
  }

  /** Lets go of the jobs that are due, and sets the timer for the next. */
  void evict() {
    next.cancel();
    next = Timer.NONE;
    ClusterConfig config = jobs.machine.config();
    for (JobMachine job; (job = oldest()) != null; ) {
      boolean tooMany = areTooMany();
      if (jobs.journal.hasArchive()) {
        Duration age = Duration.between(requireNonNull(job.endTime()), jobs.machine.loop().wall());
        boolean due = tooMany || age.compareTo(config.minJobAge()) >= 0;
        if (tooMany && !jobs.journal.hasRoomToArchive()) {
          evictAfterCommit();
          return;
        } else if (!due || !jobs.journal.hasRoomToArchive()) {
          // Never less than the interval, so that jobs go in groups and not each in its own commit.
          Duration left = due ? Duration.ZERO : config.minJobAge().minus(age);
          next =
              jobs.machine.loop().after(Comparators.max(left, config.retryInterval()), this::evict);
          return;
        }
        archive(job);
      } else if (!tooMany) {
        return;
      }
      readAhead.next(ended);
      ended.removeFirst();
      jobs.forget(job);
    }
  }

  private @Nullable JobMachine oldest() {
    while (revived.size() > 0 && revived.remove(ended.getFirst())) {
      ended.removeFirst();
    }
    return ended.peekFirst();
  }

  private void archive(JobMachine job) {
    JobResult result = job.result();
    List<LogTail> logs = JobHistory.logs(job);
    var past =
        new ArchivedJob(
            jobs.views.info(job),
            jobs.views.explain(job),
            result != null,
            !logs.isEmpty(),
            jobs.stowed.forArchive(job));
    jobs.journal.archive(past.toRecord(job.spec().key()));
    if (result != null) {
      jobs.journal.archive(past.toRecord(ArchivedJob.RESULT, result));
    }
    if (past.hasLogs()) {
      jobs.journal.archive(past.toRecord(ArchivedJob.LOGS, logs));
    }
  }

  /** While memory is short, jobs leave as fast as the store takes them. */
  private void evictAfterCommit() {
    if (!awaitsCommit) {
      awaitsCommit = true;
      Runnable resume =
          () -> {
            awaitsCommit = false;
            evict();
          };
      jobs.machine.whenStored(() -> jobs.machine.loop().post(resume));
    }
  }

  private boolean areTooMany() {
    return size() > jobs.machine.config().endedJobsKept() || jobs.memory.hasTooManyEnded();
  }
}
