package dev.muster.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeSpec;
import dev.muster.api.Redirect;
import dev.muster.api.Scheduler;
import dev.muster.api.spi.HookPoint;
import dev.muster.core.Agent;
import dev.muster.core.Client;
import dev.muster.core.Controller;
import dev.muster.jdbc.JdbcStore;
import dev.muster.local.LocalCluster;
import dev.muster.local.LocalTracker;
import dev.muster.local.ProcessTrackers;
import dev.muster.local.SystemClock;
import dev.muster.netty.CertificateAuthority;
import dev.muster.netty.NettyTransport;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * A host made of every kind of part, in a JVM of its own, where all threads and logs are its own.
 */
class HostApplicationTest {
  @Test
  void itLogsNothingAndLeavesNothing(@TempDir Path directory) throws Exception {
    Path output = directory.resolve("output");
    ProcessBuilder command =
        new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "--enable-native-access=ALL-UNNAMED",
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=info",
            "-Dorg.slf4j.simpleLogger.log.dev.muster.core.controller.node.NodeLifecycle=info",
            // They tell of what other JVMs on this machine have left behind.
            "-Dorg.slf4j.simpleLogger.log.dev.muster.process.container.AbandonedTrees=error",
            "-Dorg.slf4j.simpleLogger.log.dev.muster.process.container.Cgroup=error",
            "-cp",
            System.getProperty("java.class.path"),
            Host.class.getName(),
            directory.toString());
    command.environment().keySet().removeIf(name -> name.endsWith("_OPTIONS"));
    Process host = command.redirectErrorStream(true).redirectOutput(output.toFile()).start();
    try {
      assertThat(host.waitFor(110, TimeUnit.SECONDS)).as(Files.readString(output, UTF_8)).isTrue();
    } finally {
      host.destroyForcibly();
    }
    assertThat(Muster.withoutCaveatsOfThisMachine(Files.readString(output, UTF_8)))
        .isEqualTo("left: []\n");
  }

  static final class Host {
    private Host() {}

    public static void main(String[] arguments) throws Exception {
      // The JDK and the libraries keep a few descriptors from their first use on.
      run(Path.of(arguments[0], "first"), false);
      Set<String> before = descriptors();
      run(Path.of(arguments[0], "second"), true);

      Set<String> left = descriptors();
      left.removeAll(before);
      for (Thread thread : Thread.getAllStackTraces().keySet()) {
        if (thread.getName().startsWith("muster-")) {
          if (thread.getName().startsWith("muster-net")) {
            thread.join(30_000); // Netty says that it has stopped just before it has.
          }
          if (thread.isAlive()) {
            left.add(thread.getName());
          }
        }
      }
      System.out.println("left: " + left);
    }

    private static void run(Path directory, boolean withHungPlugin) throws Exception {
      CertificateAuthority authority =
          CertificateAuthority.create(Files.createDirectory(directory).resolve("keys"));
      CountDownLatch hung = new CountDownLatch(1);
      NettyTransport hub = NettyTransport.builder(authority.issueController()).listen(0).build();
      try (LocalCluster neighbour = LocalCluster.builder().nodes("node1").start();
          SystemClock clock = new SystemClock();
          JdbcStore store = JdbcStore.sqlite(directory.resolve("state"));
          LocalTracker tracker = ProcessTrackers.automatic();
          Controller controller =
              Controller.builder(clock, hub)
                  .store(store)
                  .node(NodeSpec.named("node1").cpus(2).build())
                  .start();
          Agent agent =
              Agent.builder(
                      "node1",
                      clock,
                      NettyTransport.builder(authority.issueNode("node1"))
                          .listen(0)
                          .controller(hub.listenAddress())
                          .build())
                  .tracker(tracker)
                  .hook(
                      HookPoint.PROLOG,
                      request -> {
                        if (request.job().orElseThrow().spec().name().equals("hung")) {
                          hung.countDown();
                          new CountDownLatch(1).await();
                        }
                        return CompletableFuture.completedFuture(true);
                      })
                  .start();
          Client client =
              Client.builder(
                      clock,
                      NettyTransport.builder(authority.issueAdministrator("root"))
                          .controller(hub.listenAddress())
                          .build())
                  .start()) {
        work(neighbour.scheduler());
        work(client.scheduler());
        if (withHungPlugin) {
          controller.scheduler().submit(JobSpec.command("true").name("hung").build()).join();
          hung.await();
        }
      }
    }

    /** Runs a job that succeeds and one that fails, and leaves one running. */
    private static void work(Scheduler scheduler) {
      assertThat(
              scheduler
                  .submit(JobSpec.command("true").build())
                  .thenCompose(Job::completion)
                  .join()
                  .state())
          .isEqualTo(JobState.COMPLETED);
      scheduler.submit(JobSpec.command("false").build()).thenCompose(Job::completion).join();
      JobSpec endless = JobSpec.command("sleep", "600").output(Redirect.discard()).build();
      scheduler.submit(endless).thenCompose(Job::started).join();
    }

    private static Set<String> descriptors() {
      Set<String> targets = new HashSet<>();
      for (File descriptor : new File("/proc/self/fd").listFiles()) {
        try {
          String target = Files.readSymbolicLink(descriptor.toPath()).toString();
          // The JVM opens jars and its own cgroup's files when it likes.
          if (!target.matches(
              ".*\\.(jar|class)|/sys/fs/cgroup/(?!.*muster).*|/proc/(meminfo|stat)")) {
            targets.add(target.startsWith("anon_inode") ? descriptor.getName() + target : target);
          }
        } catch (IOException expected) {
          // It was the descriptor of this very listing.
        }
      }
      return targets;
    }
  }
}
