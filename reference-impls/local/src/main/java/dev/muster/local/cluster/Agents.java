package dev.muster.local.cluster;

import dev.muster.api.spi.Power;
import dev.muster.api.spi.PowerRequest;
import dev.muster.core.Agent;
import dev.muster.process.threads.Deadline;
import dev.muster.process.threads.Stages;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Stands in for the nodes' machines: keeps one agent running for each that is switched on. */
public final class Agents implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Agents.class);
  private static final Duration STOP_TIMEOUT = Duration.ofSeconds(10);
  private static final int MAX_FAULTS = 10;

  private final Function<String, Agent.Builder> plans;
  private final NodePlugins plugins;
  private final Executor workers;

  /** All nodes share this boot id, so that one that is retired and added again has not rebooted. */
  private final String firstBootId = UUID.randomUUID().toString();

  private final Map<String, String> laterBootIds = new HashMap<>();
  private final Set<String> known = new HashSet<>();

  /** A node may be switched before the news of its addition arrives. */
  private final Map<String, Boolean> switchedOn = new HashMap<>();

  private final Map<String, Boot> running = new HashMap<>();

  /** A node's next agent starts only when its last one has released the address. */
  private final Map<String, Boot> stopping = new HashMap<>();

  private final Map<String, Integer> faults = new HashMap<>();
  private boolean closed;

  public Agents(Function<String, Agent.Builder> plans, NodePlugins plugins, Executor workers) {
    this.plans = plans;
    this.plugins = plugins;
    this.workers = workers;
  }

  /** Wraps a power plugin, so that agents stop and start when its calls have succeeded. */
  public Power switchedBy(Power power) {
    return new Power() {
      @Override
      public CompletionStage<?> suspend(PowerRequest request) throws Exception {
        return power.suspend(request).thenRun(() -> request.nodeNames().forEach(Agents.this::off));
      }

      @Override
      public CompletionStage<?> resume(PowerRequest request) throws Exception {
        return power.resume(request).thenRun(() -> request.nodeNames().forEach(Agents.this::on));
      }
    };
  }

  synchronized Set<String> nodes() {
    return new HashSet<>(known);
  }

  synchronized void add(String node, boolean startsOn) {
    known.add(node);
    switchedOn.putIfAbsent(node, startsOn);
    startIfDue(node);
  }

  synchronized void remove(String node) {
    known.remove(node);
    switchedOn.remove(node);
    laterBootIds.remove(node);
    faults.remove(node);
    stop(node, boot -> boot.agent.stop());
  }

  private synchronized void on(String node) {
    switchedOn.put(node, true);
    startIfDue(node);
  }

  private synchronized void off(String node) {
    switchedOn.put(node, false);
    cutOff(node);
  }

  private synchronized void reboot(String node, Boot asking) {
    if (asking.equals(running.get(node))) {
      cutOff(node);
    }
  }

  private void cutOff(String node) {
    laterBootIds.put(node, UUID.randomUUID().toString());
    stop(node, Boot::cutOff);
  }

  private void stop(String node, Function<Boot, CompletionStage<Void>> how) {
    Boot boot = running.remove(node);
    if (boot != null) {
      stopping.put(node, boot);
      Stages.whenDone(how.apply(boot), () -> stopped(node));
    }
  }

  private synchronized void stopped(String node) {
    stopping.remove(node);
    startIfDue(node);
  }

  private void startIfDue(String node) {
    boolean wanted = !closed && known.contains(node) && switchedOn.getOrDefault(node, false);
    if (wanted && !running.containsKey(node) && !stopping.containsKey(node)) {
      Agent.Builder plan = plans.apply(node).bootId(laterBootIds.getOrDefault(node, firstBootId));
      Boot started = new Boot(plan, plugins, workers, boot -> reboot(node, boot));
      running.put(node, started);
      Stages.whenDone(started.agent.stopped(), () -> replaceIfBroken(node, started));
    }
  }

  /** An agent that has stopped for a fault has killed its tasks, and the next one starts empty. */
  private synchronized void replaceIfBroken(String node, Boot boot) {
    if (boot.agent.fatalFault().isPresent() && boot.equals(running.get(node))) {
      if (faults.merge(node, 1, Integer::sum) >= MAX_FAULTS) {
        LOG.error(
            "{} stays off, since {} of its agents have stopped for a fault", node, MAX_FAULTS);
        switchedOn.put(node, false);
      }
      stop(node, Boot::cutOff);
    }
  }

  /** Stops every agent, and waits a bounded time for their tasks and epilogs. */
  @Override
  public void close() {
    List<Agent> agents;
    synchronized (this) {
      closed = true;
      agents =
          Stream.concat(running.values().stream(), stopping.values().stream())
              .map(boot -> boot.agent)
              .toList();
      running.clear();
    }
    if (!Deadline.after(STOP_TIMEOUT).awaitDone(Stages.all(agents.stream().map(Agent::stop)))) {
      LOG.warn("Tasks or hooks are still running after {} s", STOP_TIMEOUT.toSeconds());
    }
    agents.forEach(Agent::close);
  }
}
