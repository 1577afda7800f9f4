package dev.muster.core.controller.job;

import dev.muster.api.HostList;
import dev.muster.api.SchedulerException;
import dev.muster.core.controller.node.NodeTable;
import dev.muster.core.controller.node.Staging;
import dev.muster.core.shared.loop.Timer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Puts off requests about staged jobs, whose answers depend on whether those have started. Such a
 * request recalls them, and is handled afresh once their nodes have said.
 */
public final class PostponedRequests {
  static final Duration PATIENCE = Duration.ofSeconds(10);

  private final Jobs jobs;

  /** By the job or array that they are about. */
  private final Map<JobMachine, Waiting> byJob = new HashMap<>();

  /** Those that are about whatever is staged on some nodes. */
  private final Map<HostList, Waiting> byNodes = new LinkedHashMap<>();

  /** Ends a request's handler before that has changed anything. */
  public static final class Postponed extends RuntimeException {
    private static final long serialVersionUID = 1;
    private final transient Waiting waiting;

    private Postponed(Waiting waiting) {
      super(null, null, false, false);
      this.waiting = waiting;
    }

    /** Exactly one of these is called later. */
    public void then(Runnable handleAgain, Consumer<SchedulerException> refuse) {
      waiting.requests.add(new Request(handleAgain, refuse));
    }
  }

  private record Request(Runnable handleAgain, Consumer<SchedulerException> refuse) {}

  private static final class Waiting {
    final Set<JobMachine> staged;
    final List<Request> requests = new ArrayList<>(1);
    final Runnable forget;
    Timer deadline = Timer.NONE;

    Waiting(List<JobMachine> staged, Runnable forget) {
      this.staged = new LinkedHashSet<>(staged);
      this.forget = forget;
    }
  }

  PostponedRequests(Jobs jobs) {
    this.jobs = jobs;
  }

  /** Throws {@link Postponed} if the job, or one of its tasks, is staged. */
  public void requireSettled(JobMachine job) {
    requireSettled(byJob, job, PostponedRequests::stagedParts);
  }

  /** Throws {@link Postponed} if any job is staged on these nodes. */
  public void requireSettled(HostList nodes) {
    requireSettled(byNodes, nodes, this::stagedOn);
  }

  private <T> void requireSettled(
      Map<T, Waiting> all, T subject, Function<T, List<JobMachine>> find) {
    Waiting waiting = all.get(subject);
    if (waiting == null) {
      List<JobMachine> staged = find.apply(subject);
      if (staged.isEmpty()) {
        return;
      }
      Waiting fresh = new Waiting(staged, () -> all.remove(subject));
      all.put(subject, fresh);
      fresh.deadline = jobs.machine.loop().after(PATIENCE, () -> giveUp(fresh));
      waiting = fresh;
      staged.forEach(part -> part.on(state -> JobTransitions.recall(state, part)));
    }
    throw new Postponed(waiting);
  }

  /** Whether to stage this job or array now could keep a request waiting for ever. */
  boolean concern(JobMachine job) {
    return !byNodes.isEmpty()
        || byJob.containsKey(job)
        || (job.siblings != null && byJob.containsKey(job.siblings.array));
  }

  /** A job is staged no longer. */
  void settled(JobMachine job) {
    if (!byJob.isEmpty()) {
      settled(byJob.get(job), job);
      settled(job.siblings == null ? null : byJob.get(job.siblings.array), job);
    }
    byNodes.values().forEach(waiting -> settled(waiting, job));
  }

  private void settled(@Nullable Waiting waiting, JobMachine part) {
    if (waiting != null && waiting.staged.remove(part) && waiting.staged.isEmpty()) {
      waiting.deadline.cancel();
      // A request is an input of its own, and must not run amid a node's report.
      jobs.machine
          .loop()
          .post(
              () -> {
                waiting.forget.run();
                waiting.requests.forEach(request -> request.handleAgain.run());
              });
    }
  }

  private void giveUp(Waiting waiting) {
    waiting.forget.run();
    JobMachine part = waiting.staged.iterator().next();
    String why = ((JobStatus.Staged) part.state()).attempt().describeSilence(PATIENCE);
    waiting.requests.forEach(
        request ->
            request.refuse.accept(
                new SchedulerException(SchedulerException.Code.UNAVAILABLE, why)));
  }

  private List<JobMachine> stagedOn(HostList names) {
    NodeTable table = jobs.fleet.table();
    return table.indexesOf(names).stream()
        .mapToObj(table::get)
        .flatMap(node -> node.staged().stream())
        .filter(Staging::isAwaited)
        .map(staging -> jobs.get(staging.plan().job()))
        .toList();
  }

  private static List<JobMachine> stagedParts(JobMachine job) {
    if (job.tasks == null) {
      return job.state() instanceof JobStatus.Staged ? List.of(job) : List.of();
    }
    return job.tasks.withRecords().stream()
        .filter(task -> task.state() instanceof JobStatus.Staged)
        .toList();
  }
}
