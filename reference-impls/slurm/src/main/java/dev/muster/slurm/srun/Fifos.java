package dev.muster.slurm.srun;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.muster.api.OsText;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Named pipes, as channels: closing one, or an interrupt, wakes a thread that is blocked on it. */
final class Fifos {
  private static final int MAX_LINE = 64;
  private static final int MAX_TRIES = 3;

  private Fifos() {}

  /**
   * Makes FIFOs, for which the JDK has no call. The command that does it is in this JVM's process
   * group, where a terminal's Ctrl-C can kill it. That is no fault of the node, so it tries again.
   */
  static void create(Path directory, String... names) throws IOException {
    for (int tries = 1; ; tries++) {
      try {
        runMkfifo(directory, names);
        return;
      } catch (IOException e) {
        for (String name : names) {
          Files.deleteIfExists(directory.resolve(name));
        }
        if (tries == MAX_TRIES || e instanceof InterruptedIOException) {
          throw e;
        }
      }
    }
  }

  private static void runMkfifo(Path directory, String... names) throws IOException {
    List<String> command = new ArrayList<>(List.of("/bin/sh", "-c", "exec mkfifo \"$@\"", "sh"));
    command.addAll(List.of(names));
    ProcessBuilder builder = new ProcessBuilder(command).directory(directory.toFile());
    builder.environment().merge("PATH", "/usr/bin:/bin", (own, usual) -> usual + ":" + own);
    Process process = builder.redirectErrorStream(true).start();
    try (InputStream output = process.getInputStream()) {
      String complaint = OsText.decode(output.readAllBytes()).strip();
      if (process.waitFor() != 0) {
        throw new IOException("mkfifo failed in " + directory + ": " + complaint);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while waiting for mkfifo");
    } finally {
      process.destroyForcibly();
    }
  }

  /** Opens both ends, which on Linux never waits. Reading then never meets the end. */
  static FileChannel openBothEnds(Path fifo) throws IOException {
    return FileChannel.open(fifo, READ, WRITE, NOFOLLOW_LINKS);
  }

  /** Opens one end without waiting for a peer, who may have died. */
  static FileChannel open(Path fifo, OpenOption end) throws IOException {
    try (FileChannel standIn = openBothEnds(fifo)) {
      return FileChannel.open(fifo, end, NOFOLLOW_LINKS);
    }
  }

  static void write(FileChannel channel, byte[] bytes) throws IOException {
    ByteBuffer buffer = ByteBuffer.wrap(bytes);
    while (buffer.hasRemaining()) {
      channel.write(buffer);
    }
  }

  /** Hands over each line, cut to {@value #MAX_LINE} ASCII characters, until the end. */
  static void readLines(FileChannel channel, Consumer<String> reader) throws IOException {
    ByteBuffer buffer = ByteBuffer.allocate(512);
    StringBuilder line = new StringBuilder();
    while (channel.read(buffer.clear()) >= 0) {
      for (int i = 0; i < buffer.position(); i++) {
        if (buffer.get(i) == '\n') {
          reader.accept(line.toString());
          line.setLength(0);
        } else if (line.length() < MAX_LINE) {
          line.append((char) buffer.get(i));
        }
      }
    }
  }
}
