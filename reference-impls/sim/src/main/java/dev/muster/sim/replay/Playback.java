package dev.muster.sim.replay;

import dev.muster.api.ClusterConfig;
import dev.muster.api.ExitStatus;
import dev.muster.api.Job;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.api.SchedulingConfig;
import dev.muster.api.spi.Policy;
import dev.muster.core.Agent;
import dev.muster.core.Controller;
import dev.muster.core.MachineExecutors;
import dev.muster.sim.VirtualClock;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Feeds a trace to a controller and the agent of its one node, an instant at a time.
 *
 * <p>Each job is an allocation that is finished when its run time is up, so the controller never
 * knows that time beforehand. The agent's releases are held back until the instant's arrivals are
 * ready too: the controller then takes in completions, then arrivals, and makes one pass.
 */
final class Playback implements AutoCloseable {
  private static final String NODE = "pool";
  private static final long MAX_SPAN = 100 * 365 * Format.DAY;

  /** Heartbeats come several times within this, and would cost more than the jobs do. */
  private static final Duration NODE_TIMEOUT = Duration.ofDays(1);

  private record Running(long end, JobId id) {}

  private final List<TraceJob> jobs;
  private final long[] waits;
  private final VirtualClock clock = VirtualClock.seeded(0);
  private final Cable cable = new Cable(NODE);
  private final Queue<Running> running =
      new PriorityQueue<>(Comparator.comparingLong(Running::end).thenComparing(Running::id));
  private final Controller controller;
  private final Agent agent;
  private final long origin;

  /** In seconds since the first submission. */
  private long now;

  private int submitted;
  private int started;
  private @Nullable Throwable failure;

  /** The policy is one of the host's own, or built in. */
  Playback(Trace trace, String policy, List<Policy> hostsOwn) {
    jobs = trace.jobs;
    waits = new long[jobs.size()];
    origin = jobs.get(0).submit();
    checkSpan(jobs.get(jobs.size() - 1).submit() - origin);
    // One queue for all keeps the order in which things were asked for.
    Executor inOrder = task -> clock.schedule(Duration.ZERO, task);
    MachineExecutors executors = MachineExecutors.of(inOrder, inOrder, inOrder);
    Controller.Builder parts =
        Controller.builder(clock, cable.controller)
            .executors(executors)
            .node(NodeSpec.named(NODE).cpus(trace.processors()).build())
            .config(
                ClusterConfig.builder()
                    .nodeTimeout(NODE_TIMEOUT)
                    .scheduling(SchedulingConfig.builder().policy(policy).build())
                    .build());
    hostsOwn.forEach(parts::policy);
    controller = parts.start();
    agent = Agent.builder(NODE, clock, cable.agent).bootId("1").executors(executors).start();
    clock.advance(Duration.ofMinutes(1));
  }

  /** Gives each job's wait in seconds, in the trace's order. */
  long[] run() {
    while (submitted < jobs.size() || !running.isEmpty()) {
      play(Math.min(nextArrival(), nextEnd()));
      if (failure != null) {
        throw new IllegalStateException("the controller refused a request: " + failure, failure);
      }
    }
    if (started != jobs.size()) {
      throw new IllegalStateException(Format.count(jobs.size() - started, "job") + " never ran");
    }
    return waits;
  }

  @Override
  public void close() {
    agent.close();
    controller.close();
    clock.advance(Duration.ZERO);
  }

  private void play(long instant) {
    checkSpan(instant);
    clock.advance(Duration.ofSeconds(instant - now).minusNanos(instant > now ? 1 : 0));
    // A job that uses all its time is ended by the controller's own timer, in this last moment.
    cable.hold();
    clock.advance(Duration.ofNanos(instant > now ? 1 : 0));
    now = instant;
    while (nextEnd() == now) {
      watch(controller.scheduler().finish(running.remove().id(), ExitStatus.SUCCESS));
    }
    clock.advance(Duration.ZERO);
    cable.release();
    while (nextArrival() == now) {
      submit(submitted++);
    }
    clock.advance(Duration.ZERO);
  }

  private void submit(int index) {
    TraceJob job = jobs.get(index);
    JobSpec.Builder spec =
        JobSpec.allocation()
            .cpusPerTask((int) job.size())
            .timeLimit(Duration.ofSeconds(job.request()));
    if (job.user() >= 0) {
      spec.user("user" + job.user());
    }
    watch(
        controller
            .scheduler()
            .submit(spec.build())
            .thenCompose(Job::started)
            .thenAccept(info -> started(index, info)));
  }

  private void started(int index, JobInfo info) {
    TraceJob job = jobs.get(index);
    waits[index] = now - (job.submit() - origin);
    Duration waited = Duration.between(info.submitTime(), info.startTime().orElseThrow());
    if (!waited.equals(Duration.ofSeconds(waits[index]))) {
      throw new IllegalStateException("job " + job.number() + " started between two instants");
    }
    running.add(new Running(now + job.run(), info.id()));
    started++;
  }

  private void watch(CompletableFuture<?> request) {
    var unused =
        request.exceptionally(
            cause -> {
              failure = cause;
              return null;
            });
  }

  private long nextArrival() {
    return submitted < jobs.size() ? jobs.get(submitted).submit() - origin : Long.MAX_VALUE;
  }

  private long nextEnd() {
    Running first = running.peek();
    return first == null ? Long.MAX_VALUE : first.end();
  }

  private static void checkSpan(long seconds) {
    if (seconds > MAX_SPAN) {
      throw new IllegalArgumentException(
          "the replay would last more than 100 years; are the trace's times in seconds?");
    }
  }
}
