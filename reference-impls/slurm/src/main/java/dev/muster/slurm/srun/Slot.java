package dev.muster.slurm.srun;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The files that one {@code srun} at a time talks through. */
record Slot(JobDirectory directory, int number) {
  private static final List<String> FIFOS = List.of("calls", "orders", "out", "err", "in");
  private static final List<String> FILES = List.of("out-count", "err-count", "request");
  private static final String CLAIM = "claim";
  private static final String LOG = "log";

  /** While this file exists, the holder is waiting for its turn and has no step. */
  private static final String WAITING = "waiting";

  Path file(String kind) {
    return directory.resolve(name(kind));
  }

  Path log() {
    return file(LOG);
  }

  boolean exists() {
    return Files.exists(file(CLAIM), NOFOLLOW_LINKS);
  }

  /** What its holder has written on the claim; empty if it is free. */
  String token() throws IOException {
    return directory.read(name(CLAIM)).lines().findFirst().orElse("");
  }

  /** If so, its holder had the calls open by then, and their end means that it has died. */
  boolean hasRequest() throws IOException {
    return Files.size(file("request")) > 0;
  }

  boolean isScontrol() throws IOException {
    return directory.read(name("request")).startsWith("scontrol\0");
  }

  boolean isWaiting() {
    return Files.exists(file(WAITING), NOFOLLOW_LINKS);
  }

  /** Tells the holder to wait for its turn, and keeps no file open for it. */
  void putOff() throws IOException {
    if (!isWaiting()) {
      directory.makeFile(name(WAITING));
      Client.putOff(this);
    }
  }

  void endWait() throws IOException {
    Files.deleteIfExists(file(WAITING));
  }

  List<String> fifos() {
    return FIFOS.stream().map(this::name).toList();
  }

  Stream<String> allNames() {
    return Stream.of(FIFOS, FILES, List.of(CLAIM, LOG, WAITING))
        .flatMap(List::stream)
        .map(this::name);
  }

  /** Makes its plain files anew, which offers it to the next {@code srun}. */
  void makeFiles() throws IOException {
    Files.deleteIfExists(log());
    for (String kind : FILES) {
      directory.makeFile(name(kind));
    }
    directory.makeFile(name(CLAIM));
  }

  /** Offers it again, after an {@code srun} that has left nothing behind. */
  void reuse() throws IOException {
    Files.deleteIfExists(log());
    for (String kind : FILES) {
      empty(kind);
    }
    empty(CLAIM);
  }

  private void empty(String kind) throws IOException {
    if (Files.size(file(kind)) > 0) {
      FileChannel.open(file(kind), WRITE, TRUNCATE_EXISTING, NOFOLLOW_LINKS).close();
    }
  }

  private String name(String kind) {
    return number + "." + kind;
  }
}
