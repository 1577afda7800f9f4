package dev.muster.slurm.srun;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import dev.muster.slurm.task.Account;
import dev.muster.slurm.text.OsPaths;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A job's directory on one node: {@code bin/srun}, which is also {@code bin/scontrol}, and the
 * files that it talks through.
 *
 * <p>Only this process can write to the directory, so every name in it means what this process
 * made. If the job is another user's, that user owns the files that {@code srun} needs and can do
 * no more than read and write them. Nobody else can open them.
 */
final class JobDirectory {
  private static final FileAttribute<?> PRIVATE =
      PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------"));

  /** Says what the files are and for whom. */
  private static final String LABEL = "label";

  private static final String FORMAT = "muster-srun 1";

  /** The uid of the job's user, if that is not this process's. */
  private final Optional<String> guest;

  private volatile Path path;
  private @Nullable Path formerPath;

  private JobDirectory(Path path, Optional<String> guest) {
    this.path = path;
    this.guest = guest;
  }

  /** A directory that is no job's, and that this process has made for itself. */
  static JobDirectory at(Path path) {
    return new JobDirectory(path, Optional.empty());
  }

  /** The directory that an earlier agent has made for this user, if it is whole. */
  static Optional<JobDirectory> takeOver(Path path, Optional<String> guest) throws IOException {
    JobDirectory directory = new JobDirectory(path, guest);
    return directory.read(LABEL).equals(directory.labelText())
        ? Optional.of(directory)
        : Optional.empty();
  }

  /** Makes one, in place of whatever has that name. */
  static JobDirectory create(Path path, Optional<String> guest) throws IOException {
    ClientFiles.deleteTree(path);
    JobDirectory directory =
        new JobDirectory(Files.createDirectory(path, ClientFiles.PRIVATE_DIRECTORY), guest);
    directory.letGuestEnter(path);
    return directory;
  }

  /** Takes over a job's directory, or makes one. Its commands appear with {@link #showClient}. */
  static JobDirectory open(Home home, Path path, Optional<String> guest) throws IOException {
    home.make();
    JobDirectory directory = takeOver(path, guest).orElse(null);
    if (directory == null) {
      directory = create(path, guest);
      directory.label();
    }
    // An earlier agent may have been of another version.
    directory.giveAway(ClientFiles.draft(path, home, ClientFiles.Copy.JOB));
    directory.letGuestEnter(directory.resolve("bin"));
    return directory;
  }

  /** The job's own copy of the client expects a service, so it must not be found before that. */
  void showClient() throws IOException {
    ClientFiles.publish(path);
  }

  void label() throws IOException {
    publish(LABEL, labelText());
  }

  private String labelText() {
    return FORMAT + " " + guest.orElse("own") + "\n";
  }

  /**
   * Clears away what is left of it, and makes a new one under its name, which is on the tasks'
   * {@code PATH}. Whoever still uses this object finds no files, and so cannot touch the new ones.
   */
  JobDirectory replace(Home home) throws IOException {
    Path known = formerPath != null ? formerPath : path;
    formerPath = known;
    path = known.resolve("removed");
    home.make();
    ClientFiles.deleteTree(known);
    return open(home, known, guest);
  }

  /** The uid that its files belong to, if that is known. */
  Optional<String> user() {
    return guest.or(() -> Account.own().map(Account::uid));
  }

  Path resolve(String name) {
    return path.resolve(name);
  }

  /** Makes FIFOs for the job's user, in place of any that have these names. */
  void makeFifos(List<String> names) throws IOException {
    Fifos.create(path, names.toArray(String[]::new));
    for (String name : names) {
      giveAway(resolve(name));
    }
  }

  /** Makes an empty file for the job's user, in place of any that has this name. */
  void makeFile(String name) throws IOException {
    publish(name, "");
  }

  /** Gives the job's user a file, which appears whole. */
  void publish(String name, String content) throws IOException {
    Path draft = resolve(name + ".new");
    Files.deleteIfExists(draft);
    Files.createFile(draft, PRIVATE);
    if (!content.isEmpty()) {
      Files.writeString(draft, content, StandardOpenOption.APPEND);
    }
    if (!name.equals(LABEL)) {
      giveAway(draft);
    }
    Files.move(draft, resolve(name), ATOMIC_MOVE);
  }

  /** Gives the job's user a script, and says where. */
  String keep(String name, byte[] script) throws IOException {
    return keep(resolve(name), guest, script);
  }

  /** The same for a file in any directory that only this process can write to. */
  static String keep(Path file, Optional<String> guest, byte[] script) throws IOException {
    Files.deleteIfExists(file);
    Files.createFile(
        file, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    giveAway(Files.write(file, script, StandardOpenOption.APPEND), guest);
    return OsPaths.text(file);
  }

  /** The start of a file, or nothing if there is none. */
  String read(String name) throws IOException {
    try (InputStream in = Files.newInputStream(resolve(name), NOFOLLOW_LINKS)) {
      return new String(in.readNBytes(Lines.MAX), UTF_8);
    } catch (NoSuchFileException e) {
      return "";
    }
  }

  void delete(List<String> expected) throws IOException {
    try {
      // Unlike a walk, this works in a process that has run out of file descriptors.
      for (String name : expected) {
        Files.deleteIfExists(resolve(name));
      }
      for (String name : List.of(LABEL, "bin/srun", "bin/scontrol", "bin", "")) {
        Files.deleteIfExists(resolve(name));
      }
    } catch (IOException e) {
      ClientFiles.deleteTree(path);
    }
  }

  private void letGuestEnter(Path directory) throws IOException {
    if (guest.isPresent()) {
      Files.setPosixFilePermissions(directory, PosixFilePermissions.fromString("rwx--x--x"));
    }
  }

  private void giveAway(Path file) throws IOException {
    giveAway(file, guest);
  }

  private static void giveAway(Path file, Optional<String> guest) throws IOException {
    if (guest.isPresent()) {
      Files.setAttribute(file, "unix:uid", Integer.parseUnsignedInt(guest.get()), NOFOLLOW_LINKS);
    }
  }
}
