package dev.muster.netty;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Allocation;
import dev.muster.api.ClusterConfig;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.api.Redirect;
import dev.muster.api.Scheduler;
import dev.muster.api.Step;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.core.Agent;
import dev.muster.core.Controller;
import dev.muster.local.FunctionTracker;
import dev.muster.local.LocalTracker;
import dev.muster.local.ProcessTrackers;
import dev.muster.local.SystemClock;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** A real controller and eight agents, in a tree of width 2 whose first relay is node1. */
class ClusterTest extends NetworkTestBase {
  private static final Duration NEVER = Duration.ofHours(1);
  private static final List<String> NODES =
      IntStream.rangeClosed(1, 8).mapToObj(i -> "node" + i).toList();

  private final Map<String, NettyTransport> transports = new HashMap<>();
  private final Set<String> dialledByNode1 = ConcurrentHashMap.newKeySet();
  private final List<String> warnings = new CopyOnWriteArrayList<>();
  private Scheduler scheduler;

  private static <T> T await(CompletableFuture<T> future) throws Exception {
    return future.get(End.PATIENCE_SECONDS, TimeUnit.SECONDS);
  }

  private void start(ClusterConfig.Builder config) {
    SystemClock clock = closeLater(new SystemClock());
    LocalTracker processes = closeLater(ProcessTrackers.automatic());
    FunctionTracker functions =
        closeLater(
            FunctionTracker.of(Map.of("rank", call -> (call.rank() + "\n").getBytes(UTF_8))));
    NettyTransport hub =
        closeLater(
            controllerBuilder()
                .nodeAddresses(name -> Optional.ofNullable(directory.get(name)))
                .warnings(warnings::add)
                .build());
    Controller.Builder plan =
        Controller.builder(clock, hub).config(config.treeWidth(2).nodeTimeout(NEVER).build());
    NODES.forEach(name -> plan.node(NodeSpec.named(name).build()));
    scheduler = closeLater(plan.start()).scheduler();

    for (String name : NODES) {
      NettyTransport transport =
          NettyTransport.builder(authority.issueNode(name))
              .listen(0)
              .controller(hub.listenAddress())
              .nodeAddresses(
                  peer -> {
                    if (name.equals("node1")) {
                      dialledByNode1.add(peer);
                    }
                    return Optional.ofNullable(directory.get(peer));
                  })
              .warnings(warnings::add)
              .build();
      transports.put(name, closeLater(transport));
      closeLater(
          Agent.builder(name, clock, transport).tracker(processes).tracker(functions).start());
      directory.put(name, transport.listenAddress());
    }
  }

  private Allocation allocate(int nodes) throws Exception {
    return await(scheduler.allocate(JobSpec.allocation().nodes(nodes).build()));
  }

  private List<String> run(Allocation nodes, StepSpec.Builder spec) throws Exception {
    Step step = await(nodes.start(spec.tasksPerNode(1).output(Redirect.stream()).build()));
    String output = new String(await(scheduler.readOutput(step.id())), UTF_8);
    assertThat(await(step.completion()).state()).isEqualTo(StepState.COMPLETED);
    return output.lines().toList();
  }

  private static StepSpec.Builder ranks() {
    return StepSpec.function("rank", new byte[0]);
  }

  @Test
  void runsFunctionsAndProcessesThroughRelaysWithoutAnyTimer() throws Exception {
    start(ClusterConfig.builder().retryInterval(NEVER).relayTimeout(NEVER));
    Allocation nodes = allocate(8);
    assertThat(run(nodes, ranks())).containsExactlyInAnyOrder("0 1 2 3 4 5 6 7".split(" ", -1));
    assertThat(run(nodes, StepSpec.command("sh", "-c", "yes | head -n 100000")).size())
        .isEqualTo(800_000);
    nodes.close();
    await(nodes.completion());
    assertThat(dialledByNode1).contains("node2");
    assertThat(warnings).isEmpty();
  }

  @Test
  void aRelayWhoseTransportIsClosedIsBypassed() throws Exception {
    start(ClusterConfig.builder());
    Allocation nodes = allocate(8);
    assertThat(run(nodes, ranks())).hasSize(8);
    assertThat(dialledByNode1).contains("node2");

    transports.get("node1").close();
    Step step = await(nodes.start(ranks().tasksPerNode(1).output(Redirect.stream()).build()));
    BlockingQueue<Integer> heard = new LinkedBlockingQueue<>();
    var unused = scheduler.output(step.id(), chunk -> heard.add(chunk.rank()));
    Set<Integer> survivors = new HashSet<>();
    while (survivors.size() < 7) {
      survivors.add(End.next(heard));
    }
    assertThat(survivors).containsOnly(1, 2, 3, 4, 5, 6, 7);

    nodes.close();
    Allocation rest = allocate(7);
    assertThat(run(rest, StepSpec.command("echo", "alive"))).hasSize(7).containsOnly("alive");
    rest.close();
    await(rest.completion());
  }
}
