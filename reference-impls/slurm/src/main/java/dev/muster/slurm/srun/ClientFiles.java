package dev.muster.slurm.srun;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Comparator;
import java.util.stream.Stream;

/** Puts the shell clients into private directories, and clears those away. */
final class ClientFiles {
  private ClientFiles() {}

  static byte[] resource(String name) {
    try (InputStream in = requireNonNull(ClientFiles.class.getResourceAsStream(name), name)) {
      return in.readAllBytes();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Makes {@code bin} in the directory, with this one command. */
  static void install(Path directory, String command, byte[] script) throws IOException {
    Path file =
        Files.write(Files.createDirectory(directory.resolve("bin")).resolve(command), script);
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("r-x------"));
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
