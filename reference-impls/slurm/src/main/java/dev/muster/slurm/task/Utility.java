package dev.muster.slurm.task;

import dev.muster.api.OsText;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Runs one of the system's small commands, for what the JDK has no call. */
public final class Utility {
  /** Its status, and what it wrote to either channel. */
  public record Result(int status, String output) {}

  private Utility() {}

  public static Result run(Path directory, List<String> words) throws IOException {
    List<String> command = new ArrayList<>(List.of("/bin/sh", "-c", "exec \"$@\"", "sh"));
    command.addAll(words);
    ProcessBuilder builder = new ProcessBuilder(command).directory(directory.toFile());
    builder.environment().merge("PATH", "/usr/bin:/bin", (own, usual) -> usual + ":" + own);
    builder.environment().put("LC_ALL", "C");
    Process process = builder.redirectErrorStream(true).start();
    try (InputStream output = process.getInputStream()) {
      String text = OsText.decode(output.readAllBytes()).strip();
      return new Result(process.waitFor(), text);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while waiting for " + words.get(0));
    } finally {
      process.destroyForcibly();
    }
  }
}
