package dev.muster.benchmarks;

import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.muster.api.Allocation;
import dev.muster.api.JobSpec;
import dev.muster.api.Redirect;
import dev.muster.api.StepInfo;
import dev.muster.api.StepSpec;
import dev.muster.api.StepState;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.Plugins;
import dev.muster.api.spi.Transport;
import dev.muster.local.InProcessNetwork;
import dev.muster.local.LocalCluster;
import dev.muster.netty.CertificateAuthority;
import dev.muster.netty.NettyTransport;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/**
 * A step's fanout and completion between a real controller and real agents, all in this JVM, over a
 * transport of the user's choice. Its tasks only count themselves.
 */
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@Warmup(iterations = 10, time = 1)
@SuppressWarnings("NullAway.Init") // JMH sets the parameters and calls the setup method first.
public class OverTransport extends Measured {
  private static final long PATIENCE_SECONDS = 60;
  private static final StepSpec STEP =
      StepSpec.function("count", new byte[0]).tasksPerNode(1).output(Redirect.discard()).build();

  /** One of these, or a plugin's name. */
  @Param({"in-process", "tls"})
  public String transport;

  /** The plugin's, as {@code key=value;key=value}. */
  @Param("")
  public String settings;

  /** With more than the tree's width of 16, some relay for others. */
  @Param("64")
  public int agents;

  private @Nullable Path authority;
  private LocalCluster cluster;
  private Allocation nodes;
  private AtomicIntegerArray runsByRank;
  private int steps;

  @Setup
  public void setUp() throws Exception {
    runsByRank = new AtomicIntegerArray(agents);
    cluster =
        LocalCluster.builder()
            .nodes("n[1-" + agents + "]")
            .transport(transports())
            .function(
                "count",
                call -> {
                  runsByRank.incrementAndGet(call.rank());
                  return new byte[0];
                })
            .start();
    nodes = await(cluster.scheduler().allocate(JobSpec.allocation().nodes(agents).build()));
  }

  @Benchmark
  public StepInfo step() throws Exception {
    StepInfo step = await(nodes.run(STEP));
    checkState(step.state() == StepState.COMPLETED, "%s", step);
    steps++;
    for (int rank = 0; rank < agents; rank++) {
      checkState(runsByRank.get(rank) == steps, "Task %s did not run once in each step", rank);
    }
    return step;
  }

  @TearDown
  public void tearDown() throws IOException {
    cluster.close();
    if (authority != null) {
      MoreFiles.deleteRecursively(authority, RecursiveDeleteOption.ALLOW_INSECURE);
    }
  }

  private Function<Address, Transport> transports() throws IOException {
    return switch (transport) {
      case "in-process" -> new InProcessNetwork()::transport;
      case "tls" -> tlsOnLoopback();
      default -> {
        Plugins plugins =
            UsersPlugins.having(Transport.class, transport, List.of("in-process", "tls"));
        yield self ->
            plugins.create(Transport.class, transport, UsersPlugins.settings(settings), self);
      }
    };
  }

  /** The cluster opens the controller's end before it asks for an agent's. */
  private Function<Address, Transport> tlsOnLoopback() throws IOException {
    authority = Files.createTempDirectory("muster-benchmark");
    CertificateAuthority keys = CertificateAuthority.create(authority.resolve("keys"));
    Map<Address, NettyTransport> ends = new ConcurrentHashMap<>();
    return self -> {
      NettyTransport.Builder end =
          self.equals(Address.CONTROLLER)
              ? NettyTransport.builder(keys.issueController())
              : NettyTransport.builder(keys.issueNode(self.name()))
                  .controller(requireNonNull(ends.get(Address.CONTROLLER)).listenAddress());
      NettyTransport built =
          end.listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))
              .nodeAddresses(
                  node ->
                      Optional.ofNullable(ends.get(Address.node(node)))
                          .map(NettyTransport::listenAddress))
              .build();
      ends.put(self, built);
      return built;
    };
  }

  private static <T> T await(CompletableFuture<T> answer) throws Exception {
    return answer.get(PATIENCE_SECONDS, TimeUnit.SECONDS);
  }
}
