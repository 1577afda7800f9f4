package dev.muster.local.cluster;

import dev.muster.api.Event;
import dev.muster.api.EventListener;
import dev.muster.api.HostList;
import dev.muster.api.NodeInfo;
import dev.muster.api.NodeQuery;
import dev.muster.api.Page;
import dev.muster.api.Scheduler;
import dev.muster.api.Subscription;
import dev.muster.core.Agent;
import dev.muster.local.threads.Deadline;
import dev.muster.local.threads.Stages;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps one agent running for each node that the controller knows. */
public final class Agents implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Agents.class);
  private static final Duration STOP_TIMEOUT = Duration.ofSeconds(10);

  private final Scheduler scheduler;
  private final Function<String, Agent> starter;
  private final Set<String> wanted = new HashSet<>();
  private final Map<String, Agent> running = new HashMap<>();

  /** A name's next agent starts only when its last has let go of the address. */
  private final Map<String, Agent> stopping = new HashMap<>();

  private final Set<String> unregistered = new LinkedHashSet<>();
  private final CompletableFuture<Void> registered = new CompletableFuture<>();
  private Optional<Subscription> subscription = Optional.empty();
  private boolean closed;

  public Agents(Scheduler scheduler, Function<String, Agent> starter) {
    this.scheduler = scheduler;
    this.starter = starter;
  }

  /** Starts the first nodes' agents, waits until they have registered, and follows changes. */
  public void start(Collection<String> nodes, Duration timeout) {
    synchronized (this) {
      unregistered.addAll(nodes);
      subscription = Optional.of(scheduler.subscribe(0, new Follower()));
      nodes.forEach(this::add);
    }
    if (!nodes.isEmpty() && !Deadline.after(timeout).awaitDone(registered)) {
      synchronized (this) {
        throw new IllegalStateException(
            HostList.of(unregistered) + " did not register within " + timeout.toSeconds() + " s");
      }
    }
  }

  private synchronized void add(String node) {
    wanted.add(node);
    startIfDue(node);
  }

  private void startIfDue(String node) {
    if (!closed && wanted.contains(node) && !stopping.containsKey(node)) {
      running.computeIfAbsent(node, starter);
    }
  }

  private synchronized void remove(String node) {
    wanted.remove(node);
    Agent agent = running.remove(node);
    if (agent != null) {
      stopping.put(node, agent);
      Stages.whenDone(agent.stop(), () -> stopped(node));
    }
  }

  private synchronized void stopped(String node) {
    stopping.remove(node);
    startIfDue(node);
  }

  private synchronized void noteRegistered(String node) {
    if (unregistered.remove(node) && unregistered.isEmpty()) {
      registered.complete(null);
    }
  }

  /** Stops every agent, and waits a bounded time for their tasks and epilogs. */
  @Override
  public void close() {
    List<Agent> agents = new ArrayList<>();
    synchronized (this) {
      closed = true;
      subscription.ifPresent(Subscription::close);
      agents.addAll(running.values());
      agents.addAll(stopping.values());
      running.clear();
    }
    if (!Deadline.after(STOP_TIMEOUT).awaitDone(Stages.all(agents.stream().map(Agent::stop)))) {
      LOG.warn("Tasks or epilogs are still running after {} s", STOP_TIMEOUT.toSeconds());
    }
    agents.forEach(Agent::close);
  }

  private final class Follower implements EventListener {
    @Override
    public void onEvent(Event event) {
      switch (event.type()) {
        case NODE_ADDED -> add(event.node().orElseThrow());
        case NODE_RETIRED -> remove(event.node().orElseThrow());
        case NODE_UP -> noteRegistered(event.node().orElseThrow());
        default -> {}
      }
    }

    /** The events that were dropped may have been about nodes, so ask how things stand. */
    @Override
    public void onMissed(long count) {
      Set<String> gone;
      synchronized (Agents.this) {
        gone = new HashSet<>(wanted);
      }
      Optional<NodeQuery> query = Optional.of(NodeQuery.all());
      while (query.isPresent()) {
        Page<NodeInfo> page = scheduler.nodes(query.get()).join();
        for (NodeInfo node : page.items()) {
          gone.remove(node.name());
          add(node.name());
          node.bootId().ifPresent(boot -> noteRegistered(node.name()));
        }
        query = page.next().map(NodeQuery.all()::after);
      }
      gone.forEach(Agents.this::remove);
    }
  }
}
