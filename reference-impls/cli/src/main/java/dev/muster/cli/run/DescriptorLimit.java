package dev.muster.cli.run;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Refuses a job whose nodes, which all live in this process, would use up its descriptors. */
final class DescriptorLimit {
  /** Two for srun's service, two for a cgroup, and a task's pidfd and three pipes. */
  private static final int PER_NODE = 8;

  /** For the JVM's jars, the tracker, the script and one srun. */
  private static final int BESIDES = 64;

  private static final Pattern LINE = Pattern.compile("Max open files +(\\d{1,18}) ");

  private DescriptorLimit() {}

  static void check(int nodes) {
    long needed = BESIDES + (long) PER_NODE * nodes;
    long limit = limit().orElse(Long.MAX_VALUE);
    if (needed > limit) {
      throw new IllegalArgumentException(
          "a job on %d %s needs about %d open files, and the limit is %d; raise it with 'ulimit -n'"
              .formatted(nodes, nodes == 1 ? "node" : "nodes", needed, limit));
    }
  }

  private static OptionalLong limit() {
    try {
      Matcher line = LINE.matcher(Files.readString(Path.of("/proc/self/limits")));
      return line.find() ? OptionalLong.of(Long.parseLong(line.group(1))) : OptionalLong.empty();
    } catch (IOException e) {
      return OptionalLong.empty();
    }
  }
}
