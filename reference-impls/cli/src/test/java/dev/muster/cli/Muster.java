package dev.muster.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The real command in a child JVM, with a working and a temporary directory of its own. */
final class Muster implements AutoCloseable {
  static final Path ROOT = Path.of(System.getProperty("muster.root"));

  /**
   * Where no cgroup is delegated, as in a login session, every {@code muster run} warns of that.
   */
  private static final Pattern CAVEAT_OF_THIS_MACHINE =
      Pattern.compile(
          "(?m)^WARN Caveats - (.*a process that hides from its job.*the cgroup tracker does not work|Memory limits|Swap|systemd stops).*\\n");

  record Result(int status, String out, String err) {}

  private final Path directory;
  private final Path temporary;
  private final Path errors;
  private final String mark = UUID.randomUUID().toString();
  private final Process process;
  private final BufferedReader output;

  /** Starts it through {@code shell}, a bash command in which {@code "$@"} is the command. */
  private Muster(Path directory, String shell, String... arguments) throws IOException {
    this(directory, directory, shell, arguments);
  }

  /** Keeps its own files in {@code scratch}, so that the working directory has only the job's. */
  Muster(Path directory, Path scratch, String shell, String... arguments) throws IOException {
    this.directory = directory;
    temporary = Files.createTempDirectory(scratch, "tmp");
    errors = Files.createTempFile(scratch, "stderr", "");
    List<String> command = new ArrayList<>(List.of("bash", "-c", shell, "bash"));
    // A build that runs in the background hands down an ignored SIGINT.
    Collections.addAll(command, "env", "--default-signal=INT");
    command.addAll(ChildJvm.command(Main.class));
    Collections.addAll(command, arguments);
    ProcessBuilder builder = new ProcessBuilder(command).directory(directory.toFile());
    builder.environment().keySet().removeIf(name -> name.endsWith("_OPTIONS"));
    builder.environment().put("TMPDIR", temporary.toString());
    builder.environment().put("TEST_MARK", mark);
    process = builder.redirectError(errors.toFile()).start();
    output = process.inputReader(UTF_8);
    // JUnit's own timeout cannot interrupt a read from the command.
    CompletableFuture.delayedExecutor(110, TimeUnit.SECONDS).execute(this::close);
  }

  static Muster start(Path directory, String... arguments) throws IOException {
    return new Muster(directory, "exec \"$@\"", arguments);
  }

  static Result run(Path directory, String... arguments) throws Exception {
    return runFromShell(directory, "exec \"$@\"", arguments);
  }

  static Result runFromShell(Path directory, String shell, String... arguments) throws Exception {
    try (Muster muster = new Muster(directory, shell, arguments)) {
      return muster.finish();
    }
  }

  /** A shell command that becomes the command, with these options after the word "java". */
  static String withJvmOptions(String options) {
    return "exec \"${@:1:3}\" " + options + " \"${@:4}\"";
  }

  static void script(Path file, String text) throws IOException {
    assertThat(Files.writeString(file, text).toFile().setExecutable(true)).isTrue();
  }

  static void fifo(Path file) throws Exception {
    assertThat(new ProcessBuilder("mkfifo", file.toString()).start().waitFor()).isZero();
  }

  String readLine() throws IOException {
    String line = output.readLine();
    assertThat(line).as("a line of output; stderr has: %s", errors()).isNotNull();
    return line;
  }

  void awaitError(String words) throws Exception {
    while (!errors().contains(words)) {
      assertThat(process.waitFor(5, TimeUnit.MILLISECONDS) && !errors().contains(words))
          .as("it ended without saying \"%s\": %s", words, errors())
          .isFalse();
    }
  }

  void writeLine(String line) throws IOException {
    OutputStream input = process.getOutputStream();
    input.write((line + "\n").getBytes(UTF_8));
    input.flush();
  }

  void signal(String name) throws Exception {
    String kill = "kill -" + name + " " + process.pid();
    assertThat(new ProcessBuilder("sh", "-c", kill).start().waitFor()).isZero();
  }

  /** Waits for the end, and checks that nothing is left behind. */
  Result finish() throws Exception {
    process.getOutputStream().close();
    String out = output.lines().map(line -> line + "\n").collect(Collectors.joining());
    Result result = new Result(process.waitFor(), out, errors());
    assertThat(survivors()).as("processes left by %s", result).isEmpty();
    assertThat(temporary).as("temporary files in %s", directory).isEmptyDirectory();
    return result;
  }

  @Override
  public void close() {
    process.toHandle().destroyForcibly();
    survivors().forEach(ProcessHandle::destroyForcibly);
  }

  private String errors() throws IOException {
    return withoutCaveatsOfThisMachine(new String(Files.readAllBytes(errors), UTF_8));
  }

  static String withoutCaveatsOfThisMachine(String log) {
    return CAVEAT_OF_THIS_MACHINE.matcher(log).replaceAll("");
  }

  /** The processes that descend from this command, known by the variable that they inherit. */
  private List<ProcessHandle> survivors() {
    return ProcessHandle.allProcesses().filter(this::isMarked).toList();
  }

  private boolean isMarked(ProcessHandle other) {
    try (InputStream in = Files.newInputStream(Path.of("/proc/" + other.pid() + "/environ"))) {
      return new String(in.readAllBytes(), UTF_8).contains(mark);
    } catch (IOException e) {
      return false; // It has ended, or is another user's.
    }
  }
}
