package dev.muster.cli.daemon;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.api.Signal;
import dev.muster.cli.console.Patience;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;

/**
 * Keeps a second daemon out of a directory, and tells other processes of the first. The kernel
 * drops a lock with its holder, so a dead daemon never looks alive, whoever has its pid now.
 */
public final class DaemonLock implements AutoCloseable {
  private static final String FILE = "daemon.lock";

  /** The byte that is locked to own the directory. */
  private static final long OWNED = 0;

  /** The byte that is locked once the file's text is the owner's. Those who look try only this. */
  private static final long DESCRIBED = 1;

  /** The text is always this long, so that one write replaces it. */
  private static final int LENGTH = 64;

  private static final String NOT_READY = "-";

  /** A daemon that was killed a moment ago may not have let go yet. */
  private static final Duration PREDECESSOR = Duration.ofSeconds(1);

  private static final Duration DYING = Duration.ofSeconds(10);
  private static final String PENDING_SIGNALS = "ShdPnd:";

  private final FileChannel channel;

  /**
   * A live daemon.
   *
   * @param fingerprint of the configuration that it serves with, once it is ready
   */
  public record Holder(long pid, Optional<String> fingerprint) {}

  private DaemonLock(FileChannel channel) {
    this.channel = channel;
  }

  static DaemonLock acquire(Path directory, String kind) throws IOException, InterruptedException {
    FileChannel channel =
        FileChannel.open(
            directory.resolve(FILE),
            Set.of(StandardOpenOption.CREATE, StandardOpenOption.WRITE),
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
    Patience patience = new Patience(PREDECESSOR);
    while (channel.tryLock(OWNED, 1, false) == null) {
      if (!patience.pause()) {
        channel.close();
        throw new IOException(
            directory
                + " is in use by another "
                + kind
                + holder(directory).map(other -> ", pid " + other.pid()).orElse(""));
      }
    }
    DaemonLock lock = new DaemonLock(channel);
    lock.notReady();
    channel.lock(DESCRIBED, 1, false);
    return lock;
  }

  static boolean exists(Path directory) {
    return Files.exists(directory.resolve(FILE));
  }

  /** Not for the holder's own process, which would lose its locks by closing the file. */
  static Optional<Holder> holder(Path directory) throws IOException {
    // A killed JVM keeps its lock while the kernel frees its memory, and would pass for alive.
    Patience patience = new Patience(DYING);
    Optional<Holder> holder = look(directory);
    try {
      while (holder.isPresent() && isKilled(holder.get().pid()) && patience.pause()) {
        holder = look(directory);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    return holder;
  }

  /** Also if it has gone since its lock was seen. A SIGKILL stays pending until the very end. */
  private static boolean isKilled(long pid) {
    try {
      return Files.readAllLines(Path.of("/proc/" + pid + "/status"), ISO_8859_1).stream()
          .filter(line -> line.startsWith(PENDING_SIGNALS))
          .map(line -> new BigInteger(line.substring(PENDING_SIGNALS.length()).strip(), 16))
          .anyMatch(pending -> pending.testBit(Signal.KILL.number() - 1));
    } catch (IOException gone) {
      return ProcessHandle.of(pid).isEmpty();
    }
  }

  private static synchronized Optional<Holder> look(Path directory) throws IOException {
    try (FileChannel channel = FileChannel.open(directory.resolve(FILE));
        FileLock free = channel.tryLock(DESCRIBED, 1, true)) {
      if (free != null) {
        return Optional.empty();
      }
      ByteBuffer text = ByteBuffer.allocate(LENGTH);
      channel.read(text, 0);
      String[] words = new String(text.array(), UTF_8).strip().split(" ", 2);
      return Optional.of(
          new Holder(
              Long.parseLong(words[0]),
              Optional.of(words[1]).filter(word -> !word.equals(NOT_READY))));
    } catch (NoSuchFileException e) {
      return Optional.empty();
    }
  }

  void notReady() throws IOException {
    ready(NOT_READY);
  }

  void ready(String fingerprint) throws IOException {
    String text = ProcessHandle.current().pid() + " " + fingerprint;
    channel.write(UTF_8.encode(text + " ".repeat(LENGTH - 1 - text.length()) + "\n"), 0);
  }

  @Override
  public void close() throws IOException {
    channel.close();
  }
}
