package dev.muster.core.job;

import static java.util.Objects.requireNonNull;

import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.SchedulerException;
import dev.muster.core.event.EventLog;
import dev.muster.core.journal.Fact;
import dev.muster.core.journal.Journal;
import dev.muster.core.journal.Recovered;
import dev.muster.core.loop.Machine;
import dev.muster.core.node.Fleet;
import dev.muster.core.placement.Placer;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;

/** Every job that the controller remembers, and what their state machines share. */
public final class Jobs {
  final Machine machine;
  final Fleet fleet;
  final EventLog events;
  final Journal journal;
  final Placer placer;
  final JobQueue queue;
  final JobViews views = new JobViews(this);
  final NavigableMap<Long, JobMachine> byId = new TreeMap<>();
  private final EndedJobs ended = new EndedJobs(this, this::forget);
  private final Map<Submission, JobMachine> byKey = new HashMap<>();
  private long lastId;

  private record Submission(Optional<String> user, String key) {
    static Optional<Submission> of(JobSpec spec) {
      return spec.key().map(key -> new Submission(spec.user(), key));
    }
  }

  public Jobs(Machine machine, Fleet fleet, EventLog events, Journal journal, long lastId) {
    this.journal = journal;
    this.lastId = lastId;
    this.machine = machine;
    this.fleet = fleet;
    this.events = events;
    this.placer = new Placer(fleet.table(), fleet.lifecycle().power().hasPlugin(), machine::config);
    this.queue = new JobQueue(machine.loop(), fleet.table(), placer);
  }

  public JobViews views() {
    return views;
  }

  /** The job that an earlier submission with this spec's key made. */
  public Optional<JobMachine> submittedBefore(JobSpec spec) {
    return Submission.of(spec).map(byKey::get);
  }

  public JobMachine submit(JobSpec spec) {
    return submittedBefore(spec).orElseGet(() -> create(spec));
  }

  private JobMachine create(JobSpec spec) {
    checkRoom();
    Optional<String> misfit = placer.whyItNeverFits(spec);
    if (misfit.isPresent()) {
      throw new SchedulerException(
          SchedulerException.Code.UNSATISFIABLE, "the job can never run: " + misfit.get());
    }
    JobMachine job = new JobMachine(this, JobId.of(++lastId), spec, machine.loop().wall());
    remember(job);
    job.submitted();
    return job;
  }

  private void remember(JobMachine job) {
    byId.put(job.id.value(), job);
    Submission.of(job.spec).ifPresent(key -> byKey.put(key, job));
  }

  public long lastId() {
    return lastId;
  }

  /** Reads the stored jobs, whose nodes are back already, and sets them going. */
  public void restore(Recovered stored) {
    stored.forEach(
        Fact.Kind.JOB,
        (fact, in) -> remember(JobFacts.restore(this, stored, JobId.of(fact.owner()), in)));
    byId.values().forEach(JobMachine::carryOn);
    byId.values().stream()
        .filter(job -> job.state.isEnded())
        .sorted(Comparator.comparing(job -> requireNonNull(job.endTime)))
        .forEach(ended::add);
  }

  public JobMachine get(JobId id) {
    JobMachine job = byId.get(id.value());
    if (job == null) {
      throw new SchedulerException(
          SchedulerException.Code.NOT_FOUND,
          id.value() <= lastId
              ? "job "
                  + id
                  + " ended too long ago, and "
                  + (journal.hasArchive() ? "can no longer be acted on" : "is forgotten")
              : "there is no job " + id);
    }
    return job;
  }

  /** Defaults and limits may have changed, and with them what fits. */
  public void reconfigured() {
    queue.nodesChanged(true);
    ended.evict();
  }

  /** The controller is closing: fails the futures of whatever has not ended. */
  public void abort() {
    byId.values().forEach(JobMachine::abort);
  }

  void bury(JobMachine job) {
    ended.add(job);
  }

  private void forget(JobMachine job) {
    byId.remove(job.id.value());
    JobFacts.erase(job, journal);
    Submission.of(job.spec).ifPresent(byKey::remove);
  }

  void revive(JobMachine job) {
    checkRoom();
    ended.remove(job);
  }

  private void checkRoom() {
    int limit = machine.config().maxJobCount();
    if (byId.size() - ended.size() >= limit) {
      throw new SchedulerException(
          SchedulerException.Code.LIMIT,
          "the cluster has the limit of " + limit + " unfinished jobs (MaxJobCount)");
    }
  }
}
