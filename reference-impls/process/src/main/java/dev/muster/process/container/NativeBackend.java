package dev.muster.process.container;

import dev.muster.api.NodeSpec;
import dev.muster.api.Program;
import dev.muster.api.Redirect;
import dev.muster.api.Signal;
import dev.muster.api.spi.CpuTopology;
import dev.muster.process.cpu.CpuOffer;
import dev.muster.process.keeper.InProcessKeeper;
import dev.muster.process.keeper.Keeper;
import dev.muster.process.launch.Backend;
import dev.muster.process.launch.Caveat;
import dev.muster.process.launch.Launch;
import dev.muster.process.launch.OutputCapture;
import dev.muster.process.launch.ProcessContainer;
import dev.muster.process.linux.NativeRuntime;
import dev.muster.process.procfs.JvmId;
import dev.muster.process.procfs.ProcEnvironment;
import dev.muster.process.threads.Deadline;
import dev.muster.spi.proctrack.TaskListener;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;

/** Containers of natively spawned processes. They all share one poller and one keeper. */
public final class NativeBackend implements Backend {
  private static final Duration TRIAL_TIMEOUT = Duration.ofSeconds(30);

  private final String name;
  private final NativeRuntime runtime = NativeRuntime.start();
  private final Deque<Runnable> toClose = new ArrayDeque<>();
  private final AtomicLong count = new AtomicLong();
  private final Keeper keeper;
  private final CpuOffer cpus;
  private final Boundary.Factory boundaries;

  private NativeBackend(String name, Function<NativeRuntime, Boundary.Factory> plan) {
    this.name = name;
    toClose.push(runtime::close);
    try {
      JvmId.self(); // Read now, while descriptors are not short.
      OomScore.load();
      keeper = new InProcessKeeper(runtime, ProcEnvironment.own());
      boundaries = plan.apply(runtime);
      toClose.push(boundaries::close);
      cpus = new CpuOffer(runtime.workers());
      toClose.push(cpus::close);
      runTrial();
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  /** Bounds containers by cgroups, or throws with the reason why that does not work here. */
  public static NativeBackend cgroups(String name, Limits limits, OwnCgroup own) {
    Delegation delegation = Delegation.of(own);
    return new NativeBackend(
        name,
        runtime -> {
          AbandonedTrees.sweep(delegation);
          return new CgroupTree(
              AbandonedTrees.newName(),
              limits,
              SpareCgroups.Threshold.DEFAULT,
              delegation,
              runtime,
              root -> {},
              List.of());
        });
  }

  /** Bounds containers by sessions, or throws with the reason why that does not work here. */
  public static NativeBackend sessions(String name) {
    return new NativeBackend(name, runtime -> new Sessions(runtime, Sessions.newTag()));
  }

  /** Kernels, sandboxes and permissions differ in too many ways to ask about each. */
  private void runTrial() {
    Redirect none = Redirect.discard();
    Launch launch =
        new Launch(
            "trial",
            Program.command("/bin/sh", List.of("-c", ":")),
            Optional.empty(),
            false,
            List.of(new Launch.Task(0, Map.of(), none, none, none)));
    OutputCapture capture = new OutputCapture(0);
    ProcessContainer container = create(launch, capture);
    try {
      container.start();
      Deadline deadline = Deadline.after(TRIAL_TIMEOUT);
      if (!deadline.awaitDone(capture.exit()) || !deadline.awaitDone(container.awaitEmpty())) {
        throw new IllegalStateException("the end of a trial process was never seen");
      }
      container.awaitEmpty().toCompletableFuture().join();
      if (!capture.exit().join().succeeded()) {
        throw new IllegalStateException("a trial process " + capture.outcome());
      }
    } finally {
      container.signal(Signal.KILL);
      Deadline.after(TRIAL_TIMEOUT).awaitDone(container.awaitEmpty());
      container.destroy();
    }
  }

  /** The limits that were asked for and are not enforced, and those that were not asked for. */
  public List<Caveat> caveats() {
    return boundaries.caveats();
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public CompletionStage<CpuTopology> cpus(NodeSpec node, Executor workers) {
    return cpus.to(node, boundaries.whyNoCpusets());
  }

  @Override
  public ProcessContainer create(Launch launch, TaskListener listener) {
    Boundary boundary =
        boundaries.create(launch.label() + "-" + count.incrementAndGet(), launch.grant());
    return new NativeContainer(boundary, keeper, launch, listener, NativeContainer.Observer.NONE);
  }

  @Override
  public void close() {
    toClose.forEach(Runnable::run);
  }
}
