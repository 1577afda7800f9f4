package dev.muster.core.shared.view;

import static dev.muster.core.shared.loop.Promises.askAgain;

import dev.muster.api.Job;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.core.shared.loop.Milestone;
import java.util.concurrent.CompletableFuture;

/** A job, with a way to wait for its start and its end. */
public record JobHandle(JobId id, Milestone.View<JobInfo> start, Milestone.View<JobInfo> end)
    implements Job {
  @Override
  public CompletableFuture<JobInfo> started() {
    start.keep(open -> askAgain(open, host -> host.find(id).thenCompose(Job::started)));
    return start.future();
  }

  @Override
  public CompletableFuture<JobInfo> completion() {
    end.keep(open -> askAgain(open, host -> host.find(id).thenCompose(Job::completion)));
    return end.future();
  }

  @Override
  public String toString() {
    return "job " + id;
  }
}
