package dev.muster.core.controller.job;

import dev.muster.api.Event;
import dev.muster.api.Evidence;
import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Progress;
import dev.muster.core.controller.history.History;
import dev.muster.core.shared.protocol.LogTail;
import dev.muster.core.shared.view.EventRecord;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A job gets a {@link History} with its second event. Most of a long queue has only the first. */
final class JobHistory {
  private JobHistory() {}

  /** Announces a new job. */
  static Submission submitted(Jobs jobs, JobId id, JobSpec spec) {
    Event event = jobs.events.job(id, spec, JobState.PENDING, cause(spec));
    return new Submission(spec, jobs.machine.loop().wall(), event.cursor());
  }

  /** The history to add to, which is made now if the job has none. */
  static History of(JobMachine job) {
    if (job.history == null) {
      History history = new History(job.jobs.journal, job.id.value());
      Event first = submission(job);
      if (first != null) {
        history.add(first);
      }
      job.history = history;
    }
    return job.history;
  }

  static List<Event> events(JobMachine job) {
    if (job.history != null) {
      return job.history.events();
    }
    Event first = submission(job);
    return first == null ? List.of() : List.of(first);
  }

  private static @Nullable Event submission(JobMachine job) {
    Submission it = job.submission();
    if (it.cursor() == 0) {
      return null;
    }
    Event.Type type = Event.Type.JOB_STATE;
    String state = JobState.PENDING.name();
    return new EventRecord(
        it.cursor(), it.time(), type, job.id, null, null, state, cause(it.spec()));
  }

  static List<Evidence> evidence(JobMachine job) {
    return job.history == null ? List.of() : job.history.evidence();
  }

  static List<LogTail> logs(JobMachine job) {
    return job.history == null ? List.of() : job.history.logs();
  }

  static Optional<Progress> progress(JobMachine job) {
    return job.history == null
        ? Optional.empty()
        : job.history.progress(job.state().restarts().count());
  }

  private static String cause(JobSpec spec) {
    return spec.held() ? "submitted, held" : "submitted";
  }
}
