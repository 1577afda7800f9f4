package dev.muster.jdbc.sample;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.CompletableFuture.completedStage;
import static java.util.concurrent.CompletableFuture.failedStage;

import dev.muster.api.ClusterConfig;
import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.PrologFlag;
import dev.muster.api.Scheduler;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.Power;
import dev.muster.api.spi.PowerRequest;
import dev.muster.api.spi.StateStore;
import dev.muster.core.Agent;
import dev.muster.core.Controller;
import dev.muster.core.MachineExecutors;
import dev.muster.local.InProcessNetwork;
import dev.muster.sim.VirtualClock;
import dev.muster.spi.features.FeatureChange;
import dev.muster.spi.features.FeatureQuery;
import dev.muster.spi.features.FeatureRules;
import dev.muster.spi.features.NodeFeatures;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/**
 * A controller and agents on a virtual clock, made through the exported API alone, so that the same
 * source runs on a release's jars and on today's classes. Unlike a simulated cluster, it lets the
 * agents' journals be saved and loaded.
 */
public final class SampleCluster implements AutoCloseable, Power, NodeFeatures {
  /** What the host starts with, each time. */
  static final ClusterConfig AT_START =
      ClusterConfig.builder()
          .clusterName("sample")
          .retryInterval(ofSeconds(1))
          .prologFlags(PrologFlag.ALLOC)
          .epilogTimeout(ofSeconds(100))
          .suspendTimeout(ofSeconds(100))
          .build();

  /** Calls that never end, and calls that fail, each as in "PROLOG node1" or "resume node1". */
  final Set<String> hanging = new HashSet<>();

  final Set<String> failing = new HashSet<>();

  final VirtualClock clock = VirtualClock.seeded(0);
  final Tasks tasks = new Tasks(clock);
  final Map<String, AgentJournal> journals = new TreeMap<>();
  final Controller controller;
  final Scheduler scheduler;

  private final InProcessNetwork network = new InProcessNetwork();
  private final MachineExecutors executors =
      MachineExecutors.of(clock.executor(), clock.executor(), clock.executor());
  private final Map<String, Agent> agents = new HashMap<>();
  private final Set<String> tuned = new HashSet<>();

  /** Starts a controller, this long after the virtual clock's origin. */
  public SampleCluster(StateStore store, Duration time) {
    clock.jumpWall(time);
    controller =
        Controller.builder(clock, network.transport(Address.CONTROLLER))
            .config(AT_START)
            .executors(executors)
            .store(store)
            .power(this)
            .nodeFeatures(this)
            .start();
    scheduler = controller.scheduler();
  }

  void startAgent(String node, AgentJournal journal) {
    journals.put(node, journal);
    Agent.Builder agent =
        Agent.builder(node, clock, network.transport(Address.node(node)))
            .bootId("boot-" + journal.boot)
            .store(journal)
            .executors(executors)
            .tracker(tasks)
            .nodeFeatures(this);
    for (HookPoint point : Set.of(HookPoint.PROLOG, HookPoint.EPILOG, HookPoint.HEALTH_CHECK)) {
      agent.hook(point, request -> call(point.name(), node, () -> {}));
    }
    agent.hook(HookPoint.REBOOT, request -> call("REBOOT", node, () -> reboot(node)));
    agents.put(node, agent.start());
  }

  private void reboot(String node) {
    int boot = journals.containsKey(node) ? journals.get(node).boot + 1 : 1;
    clock.schedule(ofSeconds(1), () -> switchOff(node));
    clock.schedule(ofSeconds(2), () -> startAgent(node, new AgentJournal(boot)));
  }

  private void switchOff(String node) {
    journals.remove(node);
    if (agents.containsKey(node)) {
      agents.remove(node).close();
    }
  }

  private CompletionStage<?> call(String what, String node, Runnable effect) {
    if (hanging.contains(what + " " + node)) {
      return new CompletableFuture<>();
    } else if (failing.contains(what + " " + node)) {
      return failedStage(new IOException("the disk of " + node + " is broken"));
    }
    effect.run();
    return completedStage(null);
  }

  @Override
  public CompletionStage<?> suspend(PowerRequest request) {
    String node = request.nodes().get(0).name();
    return call("suspend", node, () -> request.nodeNames().forEach(this::switchOff));
  }

  @Override
  public CompletionStage<?> resume(PowerRequest request) {
    String node = request.nodes().get(0).name();
    return call("resume", node, () -> request.nodeNames().forEach(this::reboot));
  }

  @Override
  public FeatureRules rules() {
    return FeatureRules.builder().offer("tuned", "changing,untunable").build();
  }

  @Override
  public CompletionStage<Set<String>> active(FeatureQuery query) {
    return completedStage(tuned.contains(query.node().name()) ? Set.of("tuned") : Set.of());
  }

  @Override
  public CompletionStage<?> apply(FeatureChange change) {
    String node = change.node().name();
    return call("apply", node, () -> tuned.add(node));
  }

  Job submit(JobSpec.Builder spec) {
    return await(scheduler.submit(spec.build()));
  }

  <T> T await(CompletableFuture<T> future) {
    if (!clock.runUntil(future::isDone, ofHours(1))) {
      throw new AssertionError("Still waiting: " + await(scheduler.waits(ofMinutes(1))));
    }
    return future.join();
  }

  /** Ends the controller and the agents as a crash would. */
  @Override
  public void close() {
    controller.close();
    agents.values().forEach(Agent::close);
    clock.advance(Duration.ZERO);
  }
}
