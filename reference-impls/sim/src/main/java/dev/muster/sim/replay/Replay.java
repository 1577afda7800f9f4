package dev.muster.sim.replay;

import dev.muster.api.spi.Policy;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;

/**
 * The schedule that one policy makes of a trace, on the real controller and a virtual clock. The
 * same trace and policy always give the same schedule. Immutable.
 *
 * <pre>{@code
 * Trace trace = Trace.read(Path.of("site.swf.gz"));
 * Replay mine = Replay.run(trace, new MyPolicy());
 * Replay easy = Replay.run(trace, "easy");
 * System.out.println(mine.meanBoundedSlowdown() / easy.meanBoundedSlowdown());
 * }</pre>
 */
public final class Replay {
  /** Slowdown treats shorter runs as this many seconds long. */
  private static final long SHORTEST_RUN = 10;

  private final Trace trace;
  private final String policy;
  final List<Outcome> outcomes;

  /** In seconds. */
  record Outcome(long number, int size, long submitted, long waited, long ran)
      implements ReplayedJob {
    long started() {
      return submitted + waited;
    }

    long ended() {
      return started() + ran;
    }

    @Override
    public Duration submit() {
      return Duration.ofSeconds(submitted);
    }

    @Override
    public Duration start() {
      return Duration.ofSeconds(started());
    }

    @Override
    public Duration end() {
      return Duration.ofSeconds(ended());
    }
  }

  private Replay(Trace trace, String policy, List<Policy> hostsOwn) {
    this.trace = trace;
    this.policy = policy;
    try (Playback playback = new Playback(trace, policy, hostsOwn)) {
      long[] waits = playback.run();
      outcomes =
          IntStream.range(0, waits.length).mapToObj(i -> outcome(trace, i, waits[i])).toList();
    }
  }

  /**
   * Replays with a built-in policy: {@code fcfs}, {@code easy} or {@code responsive}.
   *
   * @throws IllegalArgumentException if there is no such policy, or the jobs last over 100 years
   */
  public static Replay run(Trace trace, String policy) {
    return new Replay(trace, policy, List.of());
  }

  /**
   * Replays with a policy of your own, which is called on this thread. A job's size is its {@code
   * cpus()}, its request is its time limit, and user 7 is {@code user7}.
   */
  public static Replay run(Trace trace, Policy policy) {
    return new Replay(trace, policy.name(), List.of(policy));
  }

  /** What was replayed. */
  public Trace trace() {
    return trace;
  }

  /** The policy's name. */
  public String policy() {
    return policy;
  }

  /** The jobs, in order of submission. */
  public List<ReplayedJob> jobs() {
    return Collections.unmodifiableList(outcomes);
  }

  /** The mean time from submission to start, to the millisecond. */
  public Duration meanWait() {
    return Duration.ofMillis(Math.round(1000 * mean(Outcome::waited)));
  }

  /** The longest time from submission to start. */
  public Duration maxWait() {
    return Duration.ofSeconds(outcomes.stream().mapToLong(Outcome::waited).max().orElseThrow());
  }

  /** The mean over all jobs of max(1, (wait + run) / max(run, 10 s)). */
  public double meanBoundedSlowdown() {
    return mean(
        job -> Math.max(1, (job.waited + job.ran) / (double) Math.max(job.ran, SHORTEST_RUN)));
  }

  /** The part of the processors' time that jobs used within the makespan, from 0 to 1. */
  public double utilization() {
    double used = outcomes.stream().mapToDouble(job -> (double) job.size * job.ran).sum();
    return used / trace.processors() / makespan().toSeconds();
  }

  /** The time from the first submission to the last end. */
  public Duration makespan() {
    return Duration.ofSeconds(outcomes.stream().mapToLong(Outcome::ended).max().orElseThrow());
  }

  private double mean(ToDoubleFunction<Outcome> value) {
    return outcomes.stream().mapToDouble(value).average().orElseThrow();
  }

  private static Outcome outcome(Trace trace, int index, long wait) {
    TraceJob job = trace.jobs.get(index);
    long submitted = job.submit() - trace.jobs.get(0).submit();
    return new Outcome(job.number(), (int) job.size(), submitted, wait, job.run());
  }
}
