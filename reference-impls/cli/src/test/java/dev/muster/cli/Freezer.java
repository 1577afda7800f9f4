package dev.muster.cli;

import static org.junit.jupiter.api.Assumptions.abort;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.UUID;
import java.util.concurrent.TimeUnit;

/** A cgroup v1 freezer of the test's own. What is frozen in it survives SIGKILL until it thaws. */
final class Freezer implements AutoCloseable {
  private final Path cgroup;

  /** Where none can be made the test is skipped, or fails if CI is set. */
  Freezer() throws IOException {
    try {
      String own =
          Files.readAllLines(Path.of("/proc/self/cgroup")).stream()
              .map(line -> line.split(":", 3))
              .filter(fields -> fields[1].equals("freezer"))
              .findFirst()
              .orElseThrow(() -> new IOException("this process is in none"))[2];
      // A container may have its own cgroup mounted as the root.
      Path root = Path.of("/sys/fs/cgroup/freezer");
      Path parent = Files.isDirectory(Path.of(root + own)) ? Path.of(root + own) : root;
      cgroup = Files.createDirectory(parent.resolve("muster-test-" + UUID.randomUUID()));
    } catch (IOException e) {
      if (!Boolean.parseBoolean(System.getenv("CI"))) {
        abort("needs a writable cgroup v1 freezer: " + e);
      }
      throw e;
    }
  }

  void freeze(String pid) throws Exception {
    Files.writeString(cgroup.resolve("cgroup.procs"), pid);
    Files.writeString(cgroup.resolve("freezer.state"), "FROZEN");
    TestCluster.await(
        pid + " is frozen",
        () -> Files.readString(cgroup.resolve("freezer.state")).strip().equals("FROZEN"));
  }

  void thaw() throws IOException {
    Files.writeString(cgroup.resolve("freezer.state"), "THAWED");
  }

  /** Thaws, and moves out what is left so that the cgroup can go. */
  @Override
  public void close() throws IOException {
    thaw();
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(30);
    while (Files.exists(cgroup)) {
      try {
        for (String pid : Files.readAllLines(cgroup.resolve("cgroup.procs"))) {
          Files.writeString(cgroup.resolveSibling("cgroup.procs"), pid);
        }
        Files.delete(cgroup);
      } catch (IOException stillExiting) {
        if (System.nanoTime() - deadline > 0) {
          throw stillExiting;
        }
        Thread.onSpinWait();
      }
    }
  }
}
