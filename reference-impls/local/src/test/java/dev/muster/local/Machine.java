package dev.muster.local;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;

import dev.muster.process.procfs.ProcFiles;
import dev.muster.process.procfs.ProcStat;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What the tests ask of, and observe on, the real machine. */
final class Machine {
  private static final Pattern OWN_DESCRIPTOR =
      Pattern.compile(
          "(pipe|anon_inode|pidfd):.*|.*/(ns_last_pid|cgroup.(events|kill|procs))( .*)?"
              + "|.*/muster-(barrier|script)-.*");

  private Machine() {}

  /** A native tracker. Where it does not work the test is skipped, or fails if CI is set. */
  static <T> T require(Supplier<T> tracker) {
    try {
      return tracker.get();
    } catch (UnsupportedOperationException e) {
      if (Boolean.parseBoolean(System.getenv("CI"))) {
        throw e;
      }
      return abort(e.getMessage());
    }
  }

  /** Skips the test if it lacks something, or fails it if CI is set. */
  static void require(boolean present, String what) {
    require(
        () -> {
          if (!present) {
            throw new UnsupportedOperationException("this test needs " + what);
          }
          return what;
        });
  }

  static boolean isRoot() {
    return ProcFiles.ownUid() == 0;
  }

  /** Signals a process that the test has caused to start. */
  static void signal(String signal, Object pid) throws Exception {
    assertThat(new ProcessBuilder("sh", "-c", "kill -" + signal + " " + pid).start().waitFor())
        .isZero();
  }

  /** Stops a process. Its other threads can run on for a while after the signal has been sent. */
  static void stop(long pid) throws Exception {
    signal("STOP", pid);
    eventually(
        "every thread has stopped",
        () ->
            Stream.of(ProcFiles.path((int) pid, "task").toFile().list())
                .map(thread -> ProcStat.read(Integer.parseInt(thread)))
                .allMatch(thread -> thread == null || thread.state() == 'T'));
  }

  /** For the few states that raise no event, such as a process reaching a blocking call. */
  static void eventually(String what, Callable<Boolean> condition) throws Exception {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(60);
    while (!condition.call()) {
      assertThat(System.nanoTime() - deadline).as("waiting until %s", what).isNegative();
      Thread.sleep(2);
    }
  }

  static <T> T await(CompletionStage<T> stage) {
    return stage.toCompletableFuture().join();
  }

  /** Whether the process still executes; a zombie does not, once its last thread has ended. */
  static boolean isRunning(String pid) {
    try {
      return !Files.readString(Path.of("/proc", pid, "status"))
          .matches("(?s).*State:\\s+[ZX].*Threads:\\s+[01]\\n.*");
    } catch (IOException e) {
      return false;
    }
  }

  static Path executable(Path file, String content) throws IOException {
    Files.createDirectories(file.getParent());
    Files.writeString(file, content);
    return Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rwxr-xr-x"));
  }

  static Path fifo(Path file) throws Exception {
    assertThat(new ProcessBuilder("mkfifo", file.toString()).start().waitFor()).isZero();
    return file;
  }

  /** Muster's living threads. */
  static Set<Thread> threads() {
    return Thread.getAllStackTraces().keySet().stream()
        .filter(thread -> thread.getName().startsWith("muster-"))
        .collect(Collectors.toSet());
  }

  /** What Muster may have left behind: threads, children, descriptors, cgroups and files. */
  static Set<String> footprint() {
    Set<String> found = new TreeSet<>();
    threads().forEach(thread -> found.add("thread " + thread.getName() + "@" + thread.hashCode()));
    ProcessHandle.current().children().forEach(child -> found.add("child " + child.pid()));
    for (String name : new File(System.getProperty("java.io.tmpdir")).list()) {
      if (name.startsWith("muster-")) {
        found.add("file " + name);
      }
    }
    for (File fd : new File("/proc/self/fd").listFiles()) {
      try {
        String target = Files.readSymbolicLink(fd.toPath()).toString();
        if (OWN_DESCRIPTOR.matcher(target).matches()) {
          found.add("fd " + fd.getName() + " " + target);
        }
      } catch (IOException expected) {
        // It was the descriptor of this very listing.
      }
    }
    return found;
  }

  /** A FIFO at which shell scripts wait, with {@code read}, until the test lets them pass. */
  static final class Gate implements AutoCloseable {
    private final Path path;
    private final RandomAccessFile file;

    Gate(Path path) throws Exception {
      this.path = fifo(path);
      file = new RandomAccessFile(path.toFile(), "rw");
    }

    /** The shell command that waits here. */
    String waitCommand() {
      return "read _ < '" + path + "'";
    }

    void admit(int scripts) throws IOException {
      file.write("\n".repeat(scripts).getBytes(UTF_8));
    }

    @Override
    public void close() throws IOException {
      file.close();
    }
  }
}
