package dev.muster.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Assumptions;

/** What a user's machine may lack, but CI must have. */
final class Needs {
  private Needs() {}

  static void need(boolean present, String what) {
    if (Boolean.parseBoolean(System.getenv("CI"))) {
      assertThat(present).as("CI needs %s", what).isTrue();
    }
    Assumptions.assumeTrue(present, "needs " + what);
  }

  /** Mounts a file system of 1 MiB. */
  static AutoCloseable smallDisk(Path directory) throws Exception {
    String disk = Files.createDirectories(directory).toString();
    need(run("mount", "-t", "tmpfs", "-o", "size=1m,mode=700", "tmpfs", disk), "to mount a tmpfs");
    return () -> assertThat(run("umount", disk)).isTrue();
  }

  private static boolean run(String... command) throws Exception {
    return new ProcessBuilder(command).start().waitFor() == 0;
  }
}
