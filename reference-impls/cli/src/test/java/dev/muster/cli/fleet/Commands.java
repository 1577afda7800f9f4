package dev.muster.cli.fleet;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.cli.ChildJvm;
import dev.muster.cli.Main;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;

/** Starts programs, and waits for what they do. */
final class Commands {

  private static final Duration PATIENCE = Duration.ofMinutes(2);

  private Commands() {}

  /** The child may start JVMs in turn, so it gets the properties that {@link ChildJvm} reads. */
  static List<String> java(Class<?> main) {
    String root = "-Dmuster.root=" + System.getProperty("muster.root");
    return System.getProperty("test") == null
        ? ChildJvm.command(main, "-Xmx256m", root)
        : ChildJvm.command(main, "-Xmx256m", root, "-Dtest");
  }

  static List<String> muster(String... arguments) {
    return concat(java(Main.class), List.of(arguments));
  }

  /** In a network of its own, and a pid namespace that ends with it. The shell reaps orphans. */
  static List<String> isolated(List<String> command) {
    return concat(
        List.of(
            "unshare",
            "--net",
            "--pid",
            "--fork",
            "--kill-child",
            "--mount-proc",
            "bash",
            "-c",
            "\"$@\"; exit $?",
            "bash"),
        command);
  }

  static List<String> concat(List<String> first, List<String> second) {
    return Stream.concat(first.stream(), second.stream()).toList();
  }

  static String run(String... command) throws Exception {
    return run(List.of(command));
  }

  /** Gives what it printed, and fails unless it succeeds. */
  static String run(List<String> command) throws Exception {
    // A file, since a read from a pipe cannot be interrupted, and a daemon may keep one open.
    Path output = Files.createTempFile("muster-test", ".out");
    ProcessBuilder builder = new ProcessBuilder(command).directory(Path.of("/").toFile());
    builder.environment().merge("PATH", ":/usr/sbin", String::concat);
    Process process = builder.redirectErrorStream(true).redirectOutput(output.toFile()).start();
    try {
      int status = process.waitFor();
      String said = new String(Files.readAllBytes(output), UTF_8);
      assertThat(status).as("the status of %s, which said:%n%s", command.get(0), said).isZero();
      return said;
    } finally {
      process.destroyForcibly();
      Files.delete(output);
    }
  }

  /** For servers that run as another user, or insist on it. */
  static Path passable(Path directory) throws IOException {
    return Files.setPosixFilePermissions(directory, PosixFilePermissions.fromString("rwxr-xr-x"));
  }

  static void await(String what, Callable<Boolean> condition) throws Exception {
    long start = System.nanoTime();
    while (!condition.call()) {
      assertThat(Duration.ofNanos(System.nanoTime() - start))
          .as("the wait until %s", what)
          .isLessThan(PATIENCE);
      Thread.sleep(20); // Files and other processes cannot announce it.
    }
  }
}
