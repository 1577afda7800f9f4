package dev.muster.slurm.srun;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** Puts the shell client into private directories, and clears those away. */
final class ClientFiles {
  static final FileAttribute<?> PRIVATE_DIRECTORY =
      PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------"));

  private static final String CLIENT = new String(resource("client.sh"), UTF_8);

  /** A shell takes about 20 microseconds to read a kilobyte, on every call. */
  private static final String OF_JOB =
      CLIENT.replaceFirst("(?sm)^# [^\n]*: \\{$.*?^# }$", "").replaceAll("(?m)^ *# .*\n|^ +", "");

  /** The names of the commands other than {@code srun}. */
  static final List<String> LINKS =
      List.of(
          "sacct sacctmgr salloc sbatch scancel sinfo squeue sshare sstat scontrol".split(" ", -1));

  /** Whose copy of the client it is, which decides how it finds its service. */
  @SuppressWarnings("ImmutableEnumChecker") // The lists are immutable.
  enum Copy {
    /** A job's own. Each link would delay its first call, so the fallback has the others. */
    JOB(List.of("scontrol")),
    FALLBACK(LINKS),
    HOOKS(LINKS);

    private final List<String> links;

    Copy(List<String> links) {
      this.links = links;
    }
  }

  private ClientFiles() {}

  static byte[] resource(String name) {
    try (InputStream in = requireNonNull(ClientFiles.class.getResourceAsStream(name), name)) {
      return in.readAllBytes();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * Puts a copy of the client into the directory's {@code bin}, as {@code srun}, with links for the
   * other names. One that is running keeps its old text.
   */
  static void install(Path directory, Home home, Copy copy) throws IOException {
    draft(directory, home, copy);
    publish(directory);
  }

  /** The first half of {@link #install}, after which no command can be found yet. */
  static Path draft(Path directory, Home home, Copy copy) throws IOException {
    long patience = home.patienceWithAgent();
    String settings = "copy=" + copy.name().toLowerCase(Locale.ROOT) + " patience=" + patience;
    Path bin = Files.createDirectories(directory.resolve("bin"));
    Path draft = bin.resolve("srun.new");
    Files.deleteIfExists(draft);
    Files.writeString(
        draft, (copy == Copy.JOB ? OF_JOB : CLIENT).replace("copy=installed patience=0", settings));
    Files.setPosixFilePermissions(draft, PosixFilePermissions.fromString("r-x------"));
    for (String name : copy.links) {
      if (!Files.isSymbolicLink(bin.resolve(name))) {
        Files.createSymbolicLink(bin.resolve(name), Path.of("srun"));
      }
    }
    return draft;
  }

  static void publish(Path directory) throws IOException {
    Path bin = directory.resolve("bin");
    Files.move(bin.resolve("srun.new"), bin.resolve("srun"), StandardCopyOption.ATOMIC_MOVE);
  }

  static void deleteTree(Path directory) throws IOException {
    try (Stream<Path> files = Files.walk(directory)) {
      for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
        Files.deleteIfExists(file);
      }
    } catch (NoSuchFileException e) {
      // A script has cleaned up the temporary directory itself.
    }
  }
}
