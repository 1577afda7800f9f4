package dev.muster.benchmarks;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.base.Preconditions.checkState;

import com.google.common.base.Ascii;
import dev.muster.api.ClusterConfig;
import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeSpec;
import dev.muster.api.Partition;
import dev.muster.api.Scheduler;
import dev.muster.api.SchedulingConfig;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.NodeChoice;
import dev.muster.api.spi.Plugins;
import dev.muster.api.spi.Policy;
import dev.muster.api.spi.QueuedJob;
import dev.muster.core.Agent;
import dev.muster.core.Controller;
import dev.muster.core.MachineExecutors;
import dev.muster.local.InProcessNetwork;
import dev.muster.sim.VirtualClock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/**
 * A scheduling pass of the real controller, with a policy of the user's choice. A partition opens
 * to a queue of unlike one-CPU jobs, of which half fit. The time is that of ranking them, starting
 * those and trying the rest; the agents wait meanwhile.
 */
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@Warmup(iterations = 10, time = 1)
@SuppressWarnings("NullAway.Init") // JMH sets the parameters and calls the setup method first.
public class WithPolicy extends Measured {
  private static final List<String> BUILT_IN = List.of("easy", "fcfs", "responsive");
  private static final int CPUS = 4;

  /** Longer than a rank is kept. */
  private static final Duration PAUSE = Duration.ofSeconds(2);

  /** One of these, or a plugin's name. */
  @Param({"easy", "fcfs", "responsive"})
  public String policy;

  /** The plugin's, as {@code key=value;key=value}. */
  @Param("")
  public String settings;

  /** A pass asks for 512 ranks at the most. */
  @Param("512")
  public int jobs;

  private final VirtualClock clock = VirtualClock.seeded(1);
  private final List<Runnable> heldAgentTurns = new ArrayList<>();
  private boolean agentsWait;
  private @Nullable Counted plugin;
  private Scheduler scheduler;
  private ClusterConfig open;
  private ClusterConfig closed;
  private int nodes;
  private List<Job> queue;

  @Setup
  public void setUp() {
    checkArgument(jobs >= 2 * CPUS && jobs <= 10_000, "jobs must be from %s to 10,000", 2 * CPUS);
    nodes = jobs / CPUS / 2;
    open = config(Partition.State.UP);
    closed = config(Partition.State.DOWN);
    InProcessNetwork network = new InProcessNetwork();
    Executor now = clock.executor();
    Controller.Builder controller =
        Controller.builder(clock, network.transport(Address.CONTROLLER))
            .config(closed)
            .executors(MachineExecutors.of(now, now, now));
    if (!BUILT_IN.contains(policy)) {
      Plugins plugins = UsersPlugins.having(Policy.class, policy, BUILT_IN);
      plugin = new Counted(plugins.create(Policy.class, policy, UsersPlugins.settings(settings)));
      controller.policy(plugin);
    }
    for (int i = 0; i < nodes; i++) {
      controller.node(NodeSpec.named("n" + i).cpus(CPUS).build());
      Agent.builder("n" + i, clock, network.transport(Address.node("n" + i)))
          .executors(MachineExecutors.of(this::agentTurn, now, now))
          .start();
    }
    scheduler = controller.start().scheduler();
    clock.advance(PAUSE);
  }

  @Setup(Level.Invocation)
  public void fillQueue() {
    queue =
        IntStream.range(0, jobs)
            .mapToObj(
                i ->
                    JobSpec.allocation()
                        .cpusPerTask(1)
                        .user("user" + i % 16)
                        .timeLimit(Duration.ofMinutes(10 + i * 7919L % jobs))
                        .build())
            .map(spec -> await(scheduler.submit(spec)))
            .toList();
    clock.advance(PAUSE);
    agentsWait = true;
    if (plugin != null) {
      plugin.ranks = 0;
    }
  }

  @Benchmark
  public long pass() {
    return await(scheduler.reconfigure(open));
  }

  /** No time has passed, so the pass that was measured has done all that is found here. */
  @TearDown(Level.Invocation)
  public void checkAndEmptyQueue() {
    long started =
        queue.stream()
            .filter(job -> await(scheduler.job(job.id())).state() != JobState.PENDING)
            .count();
    checkState(started == (long) nodes * CPUS, "%s jobs started on %s CPUs", started, nodes * CPUS);
    if (plugin != null) {
      checkState(
          plugin.ranks > 0 && plugin.unfinished == 0,
          "The policy threw, gave NaN or was not asked");
    }
    await(scheduler.reconfigure(closed));
    agentsWait = false;
    heldAgentTurns.forEach(clock.executor()::execute);
    heldAgentTurns.clear();
    queue.forEach(job -> await(scheduler.cancel(job.id())));
    queue.forEach(job -> await(job.completion()));
  }

  private void agentTurn(Runnable turn) {
    if (agentsWait) {
      heldAgentTurns.add(turn);
    } else {
      clock.executor().execute(turn);
    }
  }

  private ClusterConfig config(Partition.State state) {
    SchedulingConfig.Builder scheduling =
        SchedulingConfig.builder()
            .policy(Ascii.toLowerCase(policy))
            .partition(Partition.named("all").state(state).build());
    return ClusterConfig.builder().scheduling(scheduling.build()).endedJobsKept(jobs).build();
  }

  private <T> T await(CompletableFuture<T> answer) {
    checkState(clock.runUntil(answer::isDone, Duration.ZERO), "There was no answer at once");
    return answer.join();
  }

  /** Notices a policy that fails, for which the controller would stand in. */
  private static final class Counted implements Policy {
    private final Policy policy;
    long ranks;
    long unfinished;

    Counted(Policy policy) {
      this.policy = policy;
    }

    @Override
    public String name() {
      return policy.name();
    }

    @Override
    public boolean backfills() {
      return policy.backfills();
    }

    @Override
    public double rank(QueuedJob job) {
      ranks++;
      unfinished++;
      double rank = policy.rank(job);
      unfinished -= Double.isNaN(rank) ? 0 : 1;
      return rank;
    }

    @Override
    public List<String> preferredNodes(NodeChoice choice) {
      unfinished++;
      List<String> names = policy.preferredNodes(choice);
      unfinished--;
      return names;
    }
  }
}
