package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** The words that start a JVM on this one's class path, with class-data sharing. */
public final class ChildJvm {
  private static final List<String> JAVA =
      List.of(
          Path.of(System.getProperty("java.home"), "bin", "java").toString(),
          "-XX:+UseSerialGC",
          "-XX:TieredStopAtLevel=1",
          "-XX:-UsePerfData",
          "--enable-native-access=ALL-UNNAMED");

  /** Jars come first, because only what precedes every directory can be shared. */
  private static final List<String> CLASS_PATH =
      Stream.of(System.getProperty("java.class.path").split(":", -1))
          .filter(entry -> !entry.isEmpty())
          .sorted(Comparator.comparing(entry -> !isJar(entry)))
          .toList();

  /** Sharing costs as much as twenty starts, which the few tests of {@code -Dtest} do not repay. */
  private static final List<String> SHARING =
      System.getProperty("test") == null
          ? List.of("-XX:SharedArchiveFile=" + sharedClasses(), "-Xlog:disable")
          : List.of();

  private ChildJvm() {}

  public static List<String> command(Class<?> main, String... options) {
    List<String> command = new ArrayList<>(JAVA);
    command.addAll(SHARING);
    command.addAll(List.of(options));
    command.addAll(List.of("-cp", String.join(":", CLASS_PATH), main.getName()));
    return command;
  }

  /** Made once for these jars, by whichever of the tests' JVMs comes first. */
  private static Path sharedClasses() {
    List<String> jars = CLASS_PATH.stream().filter(ChildJvm::isJar).toList();
    List<Long> dates = jars.stream().map(jar -> Path.of(jar).toFile().lastModified()).toList();
    Path directory = Muster.ROOT.resolve("reference-impls/cli/target/shared-classes");
    Path file = directory.resolve(List.of(JAVA, jars, dates).hashCode() + ".jsa");
    try (FileChannel lock =
        FileChannel.open(
            Files.createDirectories(directory).resolve("lock"),
            StandardOpenOption.CREATE,
            StandardOpenOption.WRITE)) {
      lock.lock();
      if (!Files.exists(file)) {
        try (Stream<Path> files = Files.list(directory)) {
          for (Path stale : files.filter(other -> other.toString().endsWith(".jsa")).toList()) {
            Files.delete(stale);
          }
        }
        run(directory, CLASS_PATH, "-XX:DumpLoadedClassList=list", Rehearsal.class.getName());
        run(
            directory,
            jars,
            "-Xshare:dump",
            "-XX:SharedClassListFile=list",
            "-XX:SharedArchiveFile=draft");
        Files.move(directory.resolve("draft"), file, StandardCopyOption.ATOMIC_MOVE);
      }
      return file;
    } catch (IOException | InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }

  private static void run(Path directory, List<String> classPath, String... words)
      throws IOException, InterruptedException {
    List<String> command = new ArrayList<>(JAVA);
    command.addAll(List.of("-cp", String.join(":", classPath)));
    command.addAll(List.of(words));
    Path log = directory.resolve("log");
    Process process =
        new ProcessBuilder(command)
            .directory(directory.toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    try {
      assertThat(process.waitFor(100, TimeUnit.SECONDS) && process.exitValue() == 0)
          .as("%s succeeds; see %s", List.of(words), log)
          .isTrue();
    } finally {
      process.destroyForcibly();
    }
  }

  private static boolean isJar(String entry) {
    return entry.endsWith(".jar");
  }
}
