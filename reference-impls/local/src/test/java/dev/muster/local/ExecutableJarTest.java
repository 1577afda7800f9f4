package dev.muster.local;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableList;
import com.google.common.util.concurrent.internal.InternalFutures;
import com.sun.jna.Native;
import dev.muster.api.JobSpec;
import dev.muster.api.Redirect;
import dev.muster.api.spi.Clock;
import dev.muster.core.Agent;
import dev.muster.process.keeper.detached.KeeperMain;
import dev.muster.spi.features.NodeFeatures;
import dev.muster.spi.proctrack.ProcessTracker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.spi.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.slf4j.Logger;
import org.springframework.boot.loader.tools.Library;
import org.springframework.boot.loader.tools.LibraryScope;
import org.springframework.boot.loader.tools.Repackager;

/** A host that Spring Boot has packed into one jar, with its libraries nested inside. */
class ExecutableJarTest {
  @TempDir(factory = SpoolTestBase.InTmp.class)
  Path dir;

  /** Runs a job whose output is the command line of its parent. */
  public static final class Host {
    public static void main(String[] unused) throws IOException {
      try (Spool spool = Spool.open(Path.of("spool"));
          LocalCluster cluster =
              LocalCluster.builder().nodes("node1").tracker(spool.tracker()).start()) {
        JobSpec job =
            JobSpec.command("sh", "-c", "cat /proc/$PPID/cmdline")
                .output(Redirect.file("out"))
                .build();
        System.out.println(cluster.scheduler().submit(job).join().completion().join());
      }
      Spool.killAll(Path.of("spool"));
    }
  }

  @Test
  void aSpoolStartsItsKeeperFromNestedJars() throws Exception {
    Path application = dir.resolve("application.jar");
    String host = Host.class.getName().replace('.', '/') + ".class";
    jar(application, location(Host.class), host);
    List<Path> libraries = new ArrayList<>();
    for (Class<?> type :
        List.of(
            Spool.class,
            KeeperMain.class,
            Agent.class,
            Clock.class,
            ProcessTracker.class,
            NodeFeatures.class,
            Native.class,
            Logger.class,
            ImmutableList.class,
            InternalFutures.class)) {
      Path code = location(type);
      libraries.add(
          Files.isDirectory(code) ? jar(dir.resolve(type.getName() + ".jar"), code, ".") : code);
    }
    Repackager packer = new Repackager(application.toFile());
    packer.setMainClass(Host.class.getName());
    packer.repackage(
        each -> {
          for (Path library : libraries) {
            each.library(new Library(library.toFile(), LibraryScope.COMPILE));
          }
        });

    Path log = dir.resolve("log");
    Process java =
        new ProcessBuilder(
                System.getProperty("java.home") + "/bin/java",
                "-XX:TieredStopAtLevel=1",
                "-jar",
                application.toString())
            .directory(dir.toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    try {
      java.waitFor();
    } finally {
      java.destroyForcibly();
    }

    assertThat(log).content().contains("Job 1 is COMPLETED");
    assertThat(dir.resolve("out")).content().contains("KeeperMain", "spool/keepers/code-");
  }

  private static Path location(Class<?> type) throws Exception {
    return Path.of(type.getProtectionDomain().getCodeSource().getLocation().toURI());
  }

  private static Path jar(Path jar, Path root, String content) {
    ToolProvider tool = ToolProvider.findFirst("jar").orElseThrow();
    assertThat(tool.run(System.out, System.err, "cf", "" + jar, "-C", "" + root, content)).isZero();
    return jar;
  }
}
