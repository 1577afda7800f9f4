package dev.muster.process.keeper.detached;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.api.OsText;
import dev.muster.api.Signal;
import dev.muster.process.linux.DirectSpawn;
import dev.muster.spi.proctrack.StartException;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/** Starts keepers, from wherever this JVM has its own code. */
final class KeeperCommand {
  private static final Duration START_TIMEOUT = Duration.ofSeconds(45);
  private static final long MAX_LOG_BYTES = 1 << 20;
  private static final int QUOTED_LOG_CHARS = 1000;

  /** A keeper waits far more than it computes. The heap's limit is a reservation only. */
  private static final List<String> OPTIONS =
      List.of(
          "-XX:+UseSerialGC",
          "-Xms6m",
          "-Xmn2m",
          "-Xmx1g",
          "-XX:TieredStopAtLevel=1",
          // By default, code that runs once for each task is interpreted for thousands of tasks.
          "-XX:CompileThresholdScaling=0.15",
          "-XX:Tier3LoadFeedback=1000000",
          "-XX:TieredCompileTaskTimeout=60000",
          "-XX:CICompilerCount=1",
          "-XX:ReservedCodeCacheSize=16m",
          "-XX:+ExitOnOutOfMemoryError",
          "-XX:-UsePerfData",
          "-XX:+DisableAttachMechanism",
          "-XX:+DisplayVMOutputToStderr",
          "-Xlog:disable",
          "--enable-native-access=ALL-UNNAMED",
          "-Dslf4j.provider=" + KeeperLog.class.getName(),
          "-Dslf4j.internal.verbosity=WARN");

  /** The variables that a keeper's JVM needs to start, and to encode paths as this one does. */
  private static final Set<String> VARIABLES =
      Set.of("LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH");

  private final Path directory;
  private final String tag;
  private final String java = System.getProperty("java.home") + "/bin/java";
  private final List<File> classPath;
  private final int codeStamp;

  KeeperCommand(Path directory, String tag) throws IOException {
    this.directory = directory;
    this.tag = tag;
    classPath = KeeperClassPath.find(directory);
    codeStamp = Objects.hash(java, classPath, classPath.stream().map(File::lastModified).toList());
  }

  String stamp(JobUser user) {
    return Integer.toHexString(Objects.hash(codeStamp, user.groupIds(), DirectSpawn.works()));
  }

  /** Returns once the keeper listens. Throws {@link StartException} if it is killed first. */
  KeeperName start(JobUser user, Path temporaryDirectory) throws IOException {
    File log = log(directory, user.uid()).toFile();
    if (log.length() > MAX_LOG_BYTES) {
      Files.delete(log.toPath());
    }
    ProcessBuilder builder = new ProcessBuilder(words(user, temporaryDirectory));
    builder.environment().keySet().retainAll(VARIABLES);
    builder.environment().put("MALLOC_ARENA_MAX", "1");
    Process keeper =
        builder
            .directory(new File("/"))
            .redirectInput(new File("/dev/null"))
            .redirectError(ProcessBuilder.Redirect.appendTo(log))
            .start();
    CompletableFuture<Void> answered = new CompletableFuture<>();
    answered
        .orTimeout(START_TIMEOUT.toSeconds(), TimeUnit.SECONDS)
        .exceptionally(
            late -> {
              keeper.destroyForcibly();
              return null;
            });
    try (BufferedReader out = keeper.inputReader(UTF_8)) {
      String line = out.readLine();
      if (line == null && wasKilled(keeper, answered.isDone())) {
        throw StartException.passingFault("its keeper was killed as it started");
      }
      Optional<KeeperName> name = KeeperName.of(Path.of(String.valueOf(line)));
      if (name.isEmpty()) {
        keeper.destroyForcibly();
        throw new IOException(
            "it ended, or was not ready in "
                + START_TIMEOUT.toSeconds()
                + " s; "
                + log
                + " ends: "
                + tail(log));
      }
      return name.get();
    } finally {
      answered.complete(null);
    }
  }

  /**
   * Whether a keeper that ended before it printed its name was killed, as its user can do, and did
   * not fail. Once it has its socket, it is about to belong to that user, who can also stop it.
   */
  private boolean wasKilled(Process keeper, boolean late) throws IOException {
    int signal = keeper.destroyForcibly().onExit().join().exitValue() - 128;
    boolean listened =
        Keepers.names(directory).stream()
            .anyMatch(name -> name.owner().process().pid() == keeper.pid());
    return signal > 0 && (listened || (!late && signal != Signal.parse("ABRT").number()));
  }

  private List<String> words(JobUser user, Path temporaryDirectory) {
    List<String> words = new ArrayList<>(List.of(java));
    words.addAll(OPTIONS);
    if (Files.exists(Path.of("/sys/kernel/mm/transparent_hugepage"))) {
      words.add("-XX:+UseTransparentHugePages"); // After a pause, a task then starts sooner.
    }
    words.add("-Djava.io.tmpdir=" + temporaryDirectory);
    words.add("-Djna.tmpdir=" + libraryDirectory());
    words.add("-D" + DirectSpawn.PROPERTY + "=" + DirectSpawn.works());
    Optional.ofNullable(System.getProperty("jna.boot.library.path"))
        .ifPresent(path -> words.add("-Djna.boot.library.path=" + path));
    words.add("-cp");
    words.add(
        classPath.stream().map(File::getPath).collect(Collectors.joining(File.pathSeparator)));
    words.addAll(List.of(KeeperMain.class.getName(), directory.toString(), tag, stamp(user)));
    words.add(Integer.toString(user.uid()));
    user.groupIds().forEach(id -> words.add(id.toString()));
    return words;
  }

  /**
   * Where this JVM unpacked JNA's library. The spool may be noexec, and anybody can write to /tmp.
   */
  private String libraryDirectory() {
    String library = System.getProperty("jnidispatch.path", "");
    return Objects.requireNonNullElse(new File(library).getParent(), directory.toString());
  }

  static Path log(Path directory, int uid) {
    return directory.resolve(Integer.toUnsignedString(uid) + ".log");
  }

  private static String tail(File log) throws IOException {
    String text = OsText.decode(Files.readAllBytes(log.toPath())).strip();
    return text.substring(Math.max(0, text.length() - QUOTED_LOG_CHARS));
  }
}
