package dev.muster.local;

import static dev.muster.local.Tasks.command;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.spi.proctrack.ProcessTracker;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.extension.AnnotatedElementContext;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.io.TempDirFactory;

/** Opens spools here and in other JVMs. After each test, killing all must leave nothing. */
abstract class SpoolTestBase {
  static final String SLEEPER = "echo $$; exec env -i sleep 600";

  /** Root refuses a spool below a directory of another user, which the checkout may be. */
  static final class InTmp implements TempDirFactory {
    @Override
    public Path createTempDirectory(AnnotatedElementContext element, ExtensionContext extension)
        throws IOException {
      return Files.createTempDirectory(Path.of("/tmp"), "spool-test");
    }
  }

  @TempDir(factory = InTmp.class)
  Path dir;

  /** Too long for a socket's address. */
  Path directory;

  Spool spool;
  private final List<Process> processes = new ArrayList<>();
  private final Set<Path> cgroups = new HashSet<>();

  @BeforeEach
  void nameTheSpool() {
    directory = dir.resolve("the spool " + "x".repeat(100));
  }

  @AfterEach
  void killAll() throws Exception {
    for (Process process : processes) {
      process.destroyForcibly().waitFor();
      process.getInputStream().close();
      process.getOutputStream().close();
    }
    close();
    List<Long> keepers = keepers();
    Spool.killAll(directory);
    assertThat(keepers).noneMatch(pid -> Machine.isRunning("" + pid));
    assertThat(cgroups).noneMatch(Files::exists);
    for (String part : List.of("containers", "cgroups", "tmp")) {
      assertThat(files(part)).isEmpty();
    }
    assertThat(Machine.threads()).isEmpty();
  }

  Spool.Builder builder(String tracker) {
    Machine.require(
            () ->
                tracker.equals("cgroup")
                    ? ProcessTrackers.cgroup()
                    : ProcessTrackers.processGroup())
        .close();
    return Spool.builder(directory).tracker(tracker);
  }

  ProcessTracker open(String tracker) throws IOException {
    return open(builder(tracker));
  }

  ProcessTracker open(Spool.Builder builder) throws IOException {
    close();
    spool = builder.open();
    return spool.tracker();
  }

  void close() throws IOException {
    for (Path link : files("cgroups")) {
      cgroups.add(Files.readSymbolicLink(link));
    }
    if (spool != null) {
      spool.close();
    }
  }

  List<Path> files(String part) throws IOException {
    if (!Files.exists(directory.resolve(part))) {
      return List.of();
    }
    try (Stream<Path> files = Files.list(directory.resolve(part))) {
      return files.toList();
    }
  }

  /** The pids of the spool's living keepers. */
  List<Long> keepers() throws IOException {
    return files("keepers").stream()
        .map(file -> file.getFileName().toString().split("-", -1))
        .filter(fields -> fields[0].startsWith("v") && Machine.isRunning(fields[3]))
        .map(fields -> Long.valueOf(fields[3]))
        .toList();
  }

  long keeper() throws IOException {
    assertThat(keepers()).hasSize(1);
    return keepers().get(0);
  }

  static void awaitEnd(Object pid) throws Exception {
    Machine.eventually(pid + " ends", () -> !Machine.isRunning(pid.toString()));
  }

  /** A process that is killed after the test. */
  Process run(List<String> command) throws IOException {
    Process process =
        new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
    processes.add(process);
    return process;
  }

  /** A JVM that plays a part of {@link AgentProcess}. */
  final class Jvm {
    final Process process;
    private final BufferedReader out;

    Jvm(String part, String tracker, String... arguments) throws IOException {
      this(
          List.of("-cp", System.getProperty("java.class.path"), AgentProcess.class.getName()),
          part,
          tracker,
          arguments);
    }

    Jvm(List<String> launch, String part, String tracker, String... arguments) throws IOException {
      builder(tracker);
      List<String> command = new ArrayList<>();
      command.add(String.join(File.separator, System.getProperty("java.home"), "bin", "java"));
      command.addAll(
          List.of(
              "-XX:TieredStopAtLevel=1",
              "-XX:+UseSerialGC",
              "-XX:-UsePerfData",
              "--enable-native-access=ALL-UNNAMED"));
      command.add("-Djava.io.tmpdir=" + System.getProperty("java.io.tmpdir"));
      command.add("-Dorg.slf4j.simpleLogger.defaultLogLevel=error");
      command.addAll(launch);
      command.addAll(List.of(part, directory.toString(), tracker));
      command.addAll(List.of(arguments));
      process = run(command);
      out = process.inputReader(UTF_8);
    }

    String nextLine() throws IOException {
      return requireNonNull(out.readLine(), "the agent has ended");
    }

    void goOn() throws IOException {
      process.getOutputStream().write('\n');
      process.getOutputStream().flush();
    }

    void kill9() throws InterruptedException {
      process.destroyForcibly().waitFor();
    }
  }

  static Tasks recovered(ProcessTracker tracker, String handle) {
    Tasks tasks = new Tasks(command("not-used"));
    assertThat(tasks.recoverOn(tracker, handle)).isTrue();
    return tasks;
  }
}
