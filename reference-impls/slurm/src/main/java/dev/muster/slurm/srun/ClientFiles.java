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
import java.util.stream.Stream;

/** Puts the shell clients into private directories, and clears those away. */
final class ClientFiles {
  static final FileAttribute<?> PRIVATE_DIRECTORY =
      PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------"));

  private static final String SRUN = new String(resource("srun.sh"), UTF_8);

  private ClientFiles() {}

  static byte[] resource(String name) {
    try (InputStream in = requireNonNull(ClientFiles.class.getResourceAsStream(name), name)) {
      return in.readAllBytes();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Puts a command into the directory's {@code bin}. One that is running keeps its old text. */
  static void install(Path directory, String command, byte[] script) throws IOException {
    Path bin = Files.createDirectories(directory.resolve("bin"));
    Path draft = bin.resolve(command + ".new");
    Files.deleteIfExists(draft);
    Files.write(draft, script);
    Files.setPosixFilePermissions(draft, PosixFilePermissions.fromString("r-x------"));
    Files.move(draft, bin.resolve(command), StandardCopyOption.ATOMIC_MOVE);
  }

  /** Installs {@code srun}, which is also {@code scontrol}. */
  static void installSrun(Path directory, Home home, boolean isFallback) throws IOException {
    String script =
        SRUN.replace("@PATIENCE@", Long.toString(home.durable() ? home.patience().toSeconds() : 0))
            .replace("@SLOTS@", Integer.toString(Slots.MAX))
            .replace("@FALLBACK@", isFallback ? "yes" : "no");
    install(directory, "srun", script.getBytes(UTF_8));
    Path scontrol = directory.resolve("bin/scontrol");
    if (!Files.isSymbolicLink(scontrol)) {
      Files.createSymbolicLink(scontrol, Path.of("srun"));
    }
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
