package dev.muster.jdbc.sample;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.concurrent.TimeUnit.MINUTES;

import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.api.Redirect;
import dev.muster.api.Scheduler;
import dev.muster.api.spi.Address;
import dev.muster.core.Agent;
import dev.muster.core.Controller;
import dev.muster.jdbc.JdbcStore;
import dev.muster.local.InProcessNetwork;
import dev.muster.local.Spool;
import dev.muster.local.SystemClock;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * A node's spool and its controller's store, left while job 1 runs. A spool names the kernel's
 * boot, the pid namespace, the user and its own path, so a sample has placeholders for those.
 */
public final class SpoolSample implements AutoCloseable {
  private final SystemClock clock = new SystemClock();
  private final JdbcStore store;
  private final Spool spool;
  private final Controller controller;
  private final Agent agent;

  /** Starts a controller and an agent on what is in a directory. */
  public SpoolSample(Path directory) throws IOException {
    InProcessNetwork network = new InProcessNetwork();
    store = JdbcStore.sqlite(directory.resolve("store"));
    spool = Spool.builder(directory.resolve("spool")).bootId("boot-1").tracker("pgid").open();
    controller =
        Controller.builder(clock, network.transport(Address.CONTROLLER))
            .node(NodeSpec.named("node1").build())
            .store(store)
            .start();
    agent =
        Agent.builder("node1", clock, network.transport(Address.node("node1")))
            .bootId(spool.bootId())
            .store(spool.store())
            .tracker(spool.tracker())
            .start();
  }

  public Scheduler scheduler() {
    return controller.scheduler();
  }

  @Override
  public void close() {
    agent.close();
    controller.close();
    spool.close();
    store.close();
    clock.close();
  }

  static void write(Path sample, Path directory) throws Exception {
    try (SpoolSample node = new SpoolSample(directory)) {
      JobSpec.Builder job =
          JobSpec.command("sleep", "600").requeue(false).directory("/").output(Redirect.discard());
      node.scheduler().submit(job.build()).join().started().get(1, MINUTES);
      while (!hasStartedTask(directory)) {
        Thread.sleep(50);
      }
      node.agent.detach().get(1, MINUTES);
    }
    try {
      copy(directory, sample, true);
    } finally {
      Spool.killAll(directory.resolve("spool"));
    }
  }

  private static boolean hasStartedTask(Path directory) throws IOException {
    for (Path record : files(directory.resolve("spool/containers"))) {
      if (Files.readString(record).contains("\nstarted ")) {
        return true;
      }
    }
    return false;
  }

  /** Copies a sample to a directory, as if it had been written there in this boot. */
  public static void unpack(Path sample, Path directory) throws IOException {
    copy(sample, directory, false);
  }

  private static void copy(Path from, Path to, boolean packing) throws IOException {
    Path self = Path.of("/proc/self");
    Map<String, String> local =
        Map.of(
            "${boot}",
            Files.readAllLines(Path.of("/proc/sys/kernel/random/boot_id")).get(0),
            "${namespace}",
            "" + Files.getAttribute(self.resolve("ns/pid"), "unix:ino"),
            "uid ${uid}",
            "uid " + Files.getAttribute(self, "unix:uid"),
            "${directory}",
            (packing ? from : to).toString());
    for (Path file : files(from)) {
      Path name = from.relativize(file);
      String text = Files.readString(file, ISO_8859_1);
      if (name.endsWith("boot") || name.startsWith("spool/containers")) {
        for (Map.Entry<String, String> fact : local.entrySet()) {
          text =
              packing
                  ? text.replace(fact.getValue(), fact.getKey())
                  : text.replace(fact.getKey(), fact.getValue());
        }
      }
      Files.createDirectories(to.resolve(name).getParent());
      Files.writeString(to.resolve(name), text, ISO_8859_1);
    }
  }

  private static List<Path> files(Path directory) throws IOException {
    try (Stream<Path> all = Files.walk(directory)) {
      return all.filter(Files::isRegularFile).toList();
    }
  }
}
