package dev.muster.core.controller.job;

import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.Program;
import dev.muster.core.controller.count.Weights;
import dev.muster.core.controller.job.JobFacts.StoredSubmission;
import dev.muster.core.controller.job.JobStatus.Queued;
import dev.muster.core.controller.queue.Place;
import dev.muster.core.shared.protocol.Moments;
import dev.muster.core.shared.protocol.SpecPart;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The short way to restore a long queue. Once one job has been read in full and queued, the later
 * ones with its settings need not be judged again: they go to the same account and lanes.
 */
final class Lookalikes {
  private final Jobs jobs;
  private final Map<Long, Model> bySettings = new HashMap<>();

  /** Jobs that came in the same millisecond share their state. */
  private @Nullable Queued lastState;

  /** All that is needed of the first job, in one object, since each further one is a cache miss. */
  private record Model(
      SharedSettings.Entry settings,
      Optional<String> user,
      Program program,
      long settingsWeight,
      boolean deferred,
      Place place) {}

  Lookalikes(Jobs jobs) {
    this.jobs = jobs;
  }

  /** Takes a job as the model for its settings, unless something keeps it out of the queue. */
  void learnFrom(JobMachine job) {
    Place place = job.entry.place();
    if (job.settings != null && place != null) {
      JobSpec spec = job.spec();
      long weight = Weights.of(spec) - Weights.ofOwn(spec);
      bySettings.put(
          job.settings.number,
          new Model(
              job.settings, spec.user(), spec.program(), weight, job.entry.wasDeferred(), place));
    }
  }

  /**
   * Queues a job whose submission is its only fact. Does nothing, and says so, if it has no model.
   */
  boolean restore(long id, StoredSubmission stored) {
    Model model = stored.spec().own() == null ? null : bySettings.get(stored.spec().number());
    if (model == null || stored.pendingSince().isEmpty()) {
      return false;
    }
    long since = Moments.past(stored.pendingSince().get(), jobs.machine);
    JobSpec spec = stored.spec().spec(model.settings); // It has blanks for its parts.
    if (QueueEntry.wasDeferred(jobs, since, stored.time()) != model.deferred
        || callsAnotherFunction(spec.program(), model)
        || SpecPart.isWorthSharing(spec.program())
        || SpecPart.isWorthSharing(spec.environment())) {
      return false;
    }
    if (lastState == null || lastState.since() != since) {
      lastState = JobFacts.stateWithoutFact(since);
    }
    JobMachine job = new JobMachine(jobs, JobId.of(id), stored.cursor(), lastState);
    job.settings = model.settings;
    model.settings.addUser();
    boolean sharesProgram = jobs.parts.restoreWaitingUser(stored.parts());
    long blank = sharesProgram ? spec.program().size() : 0;
    job.specWeight = Math.toIntExact(model.settingsWeight + Weights.ofOwn(spec) - blank);
    job.stowed = stored.stowed().isEmpty() ? null : jobs.stowed.stored.restore(stored.stowed());
    jobs.rememberEncoded(job, model.user, spec);
    job.entry.openAt(model.place);
    return true;
  }

  /** Which function a job calls decides where it can run, and is no setting. */
  private static boolean callsAnotherFunction(Program program, Model model) {
    return program.kind() == Program.Kind.FUNCTION && !program.name().equals(model.program.name());
  }
}
