package dev.muster.benchmarks.compare;

import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;

import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.Redirect;
import dev.muster.core.Client;
import dev.muster.local.SystemClock;
import dev.muster.netty.Credentials;
import dev.muster.netty.NettyTransport;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A cluster of {@code muster up}: real daemons, mutual TLS, SQLite and keepers. */
final class MusterSite extends Site implements AutoCloseable {
  private final List<String> muster = List.of(System.getProperty("muster.command"));
  private final Path cluster;
  private final int nodes;
  private final SystemClock clock = new SystemClock();
  private @Nullable Client client;

  MusterSite(Path directory, int nodes) {
    super(directory, Map.of());
    this.cluster = directory.resolve("cluster");
    this.nodes = nodes;
  }

  void up() throws IOException, InterruptedException {
    Path conf =
        Files.writeString(
            directory.resolve("bench.conf"),
            "ProctrackType=proctrack/pgid\nNodeName=n[1-" + nodes + "] CPUs=4\n");
    command(words(muster, "up", cluster.toString(), "--config", conf.toString()));
    String port =
        Files.readAllLines(cluster.resolve("ports")).stream()
            .filter(line -> line.startsWith("controller "))
            .findFirst()
            .orElseThrow();
    InetSocketAddress address =
        new InetSocketAddress(
            InetAddress.getLoopbackAddress(),
            Integer.parseInt(port.substring(port.indexOf(' ') + 1)));
    client =
        Client.builder(
                clock,
                NettyTransport.builder(Credentials.load(cluster.resolve("keys/admin.pem")))
                    .controller(address)
                    .build())
            .start();
  }

  @Override
  void batch(int count, String script, String... options) throws Exception {
    List<String> submit =
        words(
            muster,
            "submit",
            "--dir",
            cluster.toString(),
            "--wait",
            "--output=/dev/null",
            "--wrap",
            script);
    command(
        words(
            count < nodes
                ? words(submit, "--exclude=n[" + (count + 1) + "-" + nodes + "]")
                : submit,
            options));
  }

  @Override
  long firstInstruction() throws Exception {
    Path output = directory.resolve("started");
    JobSpec spec =
        JobSpec.command("date", "+%s%N").output(Redirect.file(output.toString())).build();
    JobInfo job =
        requireNonNull(client).scheduler().submit(spec).thenCompose(Job::completion).get();
    checkState(job.state() == JobState.COMPLETED, "%s", job);
    return Long.parseLong(Files.readString(output).strip());
  }

  double millisForACommand() throws Exception {
    return 1000
        / Race.perSecond(1, () -> command(words(muster, "nodes", "--dir", cluster.toString())));
  }

  ProcessHandle lastAgent() throws IOException {
    return ProcessHandle.of(
            Long.parseLong(Files.readString(cluster.resolve("n" + nodes + ".pid")).strip()))
        .orElseThrow();
  }

  @Override
  public void close() throws IOException {
    if (client != null) {
      client.close();
    }
    clock.close();
    try {
      command(words(muster, "down", cluster.toString()));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("the cluster in " + cluster + " may still be up");
    }
  }
}
