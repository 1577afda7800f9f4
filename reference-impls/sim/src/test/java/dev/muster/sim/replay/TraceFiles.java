package dev.muster.sim.replay;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;

/** Writes small traces. */
abstract class TraceFiles {
  @TempDir Path directory;

  static String record(long submit, long run, long size, long request) {
    return record(submit, run, size, request, 1);
  }

  static String record(long submit, long run, long size, long request, int user) {
    return "7 %s 0 %s %s 1.50 -1 -1 %s -1 1 %s -1 -1 -1 -1 -1 -1\n"
        .formatted(submit, run, size, request, user);
  }

  Trace trace(int processors, String... lines) {
    return read("; MaxProcs: " + processors + "\n" + String.join("", lines));
  }

  Trace read(String text) {
    return read(text.getBytes(UTF_8));
  }

  Trace read(byte[] bytes) {
    try {
      return Trace.read(Files.write(directory.resolve("trace"), bytes));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static List<Long> starts(Replay replay) {
    return replay.jobs().stream().map(job -> job.start().toSeconds()).toList();
  }
}
