package dev.muster.slurm.text;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What Linux allows this process in file descriptors. */
public final class OpenFiles {
  private static final Pattern LINE = Pattern.compile("Max open files +(\\d{1,18}) ");

  private OpenFiles() {}

  /** The soft limit, which the JVM has raised to the hard one; empty if there is none. */
  public static OptionalLong limit() {
    try {
      Matcher line = LINE.matcher(Files.readString(Path.of("/proc/self/limits")));
      return line.find() ? OptionalLong.of(Long.parseLong(line.group(1))) : OptionalLong.empty();
    } catch (IOException e) {
      return OptionalLong.empty();
    }
  }
}
