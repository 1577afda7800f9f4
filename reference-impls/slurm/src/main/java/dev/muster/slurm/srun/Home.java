package dev.muster.slurm.srun;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.muster.api.JobId;
import dev.muster.api.spi.JobContext;
import dev.muster.slurm.task.Account;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Where the jobs' directories are, and whether they outlive this process.
 *
 * @param refuge where the fallback is
 * @param patience how long an {@code srun} waits for the controller, or for the next agent
 */
public record Home(Path path, Path refuge, boolean durable, Duration patience) {
  private static final Logger LOG = LoggerFactory.getLogger(Home.class);
  private static final String SCRIPT = ".script";
  private static final Pattern JOB_FILE =
      Pattern.compile("muster-job-(\\d{1,18})-(\\d{1,9})(?:\\" + SCRIPT + ")?");
  private static final String DOOR = "muster-door-";
  private static final Pattern ANY_DOOR = Pattern.compile(DOOR + "(?:own|(\\d{1,10}))");

  /** Tells apart the directories that a job has on the nodes of one process. */
  private static final AtomicLong LAST_NUMBER = new AtomicLong();

  /** The last release kept unused directories under this name. */
  private static final String SPARE = "muster-spare-";

  private static final int WRITABLE_BY_OTHERS = 0022;
  private static final int OPEN_TO_OTHERS = 0001;
  private static final int STICKY = 01000;

  /** One attempt of a job. */
  public record Attempt(JobId job, int restarts) {
    public static Attempt of(JobContext job) {
      return new Attempt(job.id(), job.restarts());
    }
  }

  /**
   * One that goes with this process. Jobs' directories are on a {@code PATH} before they exist, so
   * they need a parent in which nobody else can make them.
   */
  public static Home temporary(Path parent, Duration patience) {
    return new Home(parent.resolve("muster-srun-" + randomNumber()), parent, false, patience);
  }

  /** Makes the directory if need be, and checks that nobody else can change what is in it. */
  public static Home durable(Path directory, Path refuge, Duration patience) throws IOException {
    Path path = makeSafe(directory);
    try (DirectoryStream<Path> spares = Files.newDirectoryStream(path, SPARE + "*")) {
      for (Path ofKilledAgent : spares) {
        ClientFiles.deleteTree(ofKilledAgent);
      }
    }
    return new Home(path, refuge.equals(directory) ? path : makeSafe(refuge), true, patience);
  }

  /** Makes the directory again if it has been removed. */
  void make() throws IOException {
    make(path);
    if (!isOwn(path)) {
      throw new IOException(path + " now belongs to another user");
    }
  }

  void make(Path directory) throws IOException {
    if (Files.isDirectory(directory)) {
      return;
    }
    if (durable) {
      makeSafe(directory);
    } else {
      Files.createDirectories(directory, ClientFiles.PRIVATE_DIRECTORY);
    }
  }

  private static Path makeSafe(Path directory) throws IOException {
    if (!Files.isDirectory(directory)) {
      Files.createDirectories(directory);
      Files.setPosixFilePermissions(directory, PosixFilePermissions.fromString("rwx--x--x"));
    }
    Path path = directory.toRealPath();
    boolean root = Account.own().filter(Account::isRoot).isPresent();
    if (!isOwn(path) || (mode(path) & WRITABLE_BY_OTHERS) != 0) {
      throw unsafe(path, path);
    }
    for (Path above = path; root && above != null; above = above.getParent()) {
      int mode = mode(above);
      if (!isOwn(above) || ((mode & WRITABLE_BY_OTHERS) != 0 && (mode & STICKY) == 0)) {
        throw unsafe(path, above);
      }
      if ((mode & OPEN_TO_OTHERS) == 0) {
        LOG.warn("Only root's jobs will have srun, because other users cannot enter {}", above);
      }
    }
    return path;
  }

  /** The attempts that have a directory or a script here. One that has both comes twice. */
  public List<Attempt> attempts() throws IOException {
    return named(JOB_FILE).stream()
        .map(
            name ->
                new Attempt(
                    JobId.of(Long.parseLong(name.group(1))), Integer.parseInt(name.group(2))))
        .toList();
  }

  /** The {@linkplain #guest guests} that have doors here. */
  List<Optional<String>> doors() throws IOException {
    return Files.isDirectory(path)
        ? named(ANY_DOOR).stream().map(name -> Optional.ofNullable(name.group(1))).toList()
        : List.of();
  }

  private List<Matcher> named(Pattern pattern) throws IOException {
    try (Stream<Path> files = Files.list(path)) {
      return files
          .map(file -> pattern.matcher(file.getFileName().toString()))
          .filter(Matcher::matches)
          .toList();
    }
  }

  public void remove(Attempt attempt) throws IOException {
    Path directory = path.resolve(nameFor(attempt));
    ClientFiles.deleteTree(directory);
    Files.deleteIfExists(scriptBeside(directory));
  }

  /** Where the batch script of a job is kept that has no directory yet. */
  static Path scriptBeside(Path directory) {
    return directory.resolveSibling(directory.getFileName() + SCRIPT);
  }

  /** Removes what a {@linkplain #temporary temporary} one has made. */
  public void delete() throws IOException {
    if (Files.exists(path) && isOwn(path)) {
      ClientFiles.deleteTree(path);
    }
  }

  /** A name for an attempt's directory. Only a durable one must be found again. */
  String nameFor(Attempt attempt) {
    long number = durable ? attempt.restarts : LAST_NUMBER.incrementAndGet();
    return "muster-job-" + attempt.job.value() + "-" + number;
  }

  Path door(Optional<String> guest) {
    return path.resolve(DOOR + guest.orElse("own"));
  }

  /** How many seconds a client waits for the next agent; 0 if there will be none. */
  long patienceWithAgent() {
    return durable ? patience.toSeconds() : 0;
  }

  /** A name for the fallback. Only a durable one must be found again. */
  Path fallback() {
    return refuge.resolve("muster-fallback-" + (durable ? 0 : randomNumber()));
  }

  private static long randomNumber() {
    return new SecureRandom().nextLong() & Long.MAX_VALUE;
  }

  /** The uid of a job's tasks, if not this process's. Only root can run them as another. */
  Optional<String> guest(JobContext job) throws IOException {
    return durable && Account.own().filter(Account::isRoot).isPresent()
        ? Account.of(job).filter(user -> !user.isRoot()).map(Account::uid)
        : Optional.empty();
  }

  static boolean isOwn(Path path) throws IOException {
    String owner =
        Integer.toUnsignedString((Integer) Files.getAttribute(path, "unix:uid", NOFOLLOW_LINKS));
    return Account.own().filter(own -> own.uid().equals(owner)).isPresent();
  }

  private static int mode(Path path) throws IOException {
    return (Integer) Files.getAttribute(path, "unix:mode", NOFOLLOW_LINKS);
  }

  private static IOException unsafe(Path path, Path culprit) {
    return new IOException(
        "srun's files cannot be kept in "
            + path
            + ", because another user can write to "
            + culprit);
  }
}
