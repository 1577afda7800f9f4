package dev.muster.local.container;

import dev.muster.api.Program;
import dev.muster.api.Redirect;
import dev.muster.api.Signal;
import dev.muster.local.keeper.InProcessKeeper;
import dev.muster.local.keeper.Keeper;
import dev.muster.local.launch.Backend;
import dev.muster.local.launch.Launch;
import dev.muster.local.launch.ProcessContainer;
import dev.muster.local.launch.Transcript;
import dev.muster.local.linux.PidCursor;
import dev.muster.local.linux.Poller;
import dev.muster.local.threads.Deadline;
import dev.muster.local.threads.Pool;
import dev.muster.spi.proctrack.TaskListener;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;

/** Containers of natively spawned processes. They all share one poller and one keeper. */
public final class NativeBackend implements Backend {
  private static final Duration TRIAL_TIMEOUT = Duration.ofSeconds(30);

  private final String name;
  private final Poller poller;
  private final Pool workers = Pool.elastic("tracker");
  private final Deque<Runnable> toClose = new ArrayDeque<>();
  private final PidCursor pids;
  private final Keeper keeper;
  private final Boundary.Factory boundaries;

  private interface Plan {
    Boundary.Factory boundaries(Poller poller, PidCursor pids, Executor workers);
  }

  private NativeBackend(String name, Plan plan) {
    this.name = name;
    poller = Poller.start();
    toClose.push(poller::close);
    toClose.push(workers::close);
    try {
      pids = new PidCursor(poller);
      toClose.push(pids::close);
      keeper = new InProcessKeeper(poller, pids, workers);
      boundaries = plan.boundaries(poller, pids, workers);
      toClose.push(boundaries::close);
      runTrial();
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  /** Bounds containers by cgroups, or throws with the reason why that does not work here. */
  public static Backend cgroups(String name) {
    Path own = OwnCgroup.find();
    return new NativeBackend(name, (poller, pids, workers) -> new CgroupTree(own, poller));
  }

  /** Bounds containers by sessions, or throws with the reason why that does not work here. */
  public static Backend sessions(String name) {
    return new NativeBackend(name, Sessions::new);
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
    Transcript transcript = new Transcript(0);
    ProcessContainer container = create(launch, transcript);
    try {
      container.start();
      Deadline deadline = Deadline.after(TRIAL_TIMEOUT);
      if (!deadline.awaitDone(transcript.exit()) || !deadline.awaitDone(container.awaitEmpty())) {
        throw new IllegalStateException("the end of a trial process was never seen");
      }
      container.awaitEmpty().toCompletableFuture().join();
      if (!transcript.exit().join().succeeded()) {
        throw new IllegalStateException("a trial process " + transcript.outcome());
      }
    } finally {
      container.signal(Signal.KILL);
      Deadline.after(TRIAL_TIMEOUT).awaitDone(container.awaitEmpty());
      container.destroy();
    }
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public ProcessContainer create(Launch launch, TaskListener listener) {
    Boundary boundary = boundaries.create(launch.label());
    return new NativeContainer(boundary, boundary.enclose(keeper, launch, listener));
  }

  @Override
  public void close() {
    toClose.forEach(Runnable::run);
  }
}
