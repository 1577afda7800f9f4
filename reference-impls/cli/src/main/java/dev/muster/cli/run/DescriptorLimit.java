package dev.muster.cli.run;

import dev.muster.api.JobSpec;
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

  /** On each of its nodes, with room for an srun of its own. */
  private static final int PER_ARRAY_TASK = 4 * PER_NODE;

  /** For the JVM's jars, the tracker, the script and one srun. */
  private static final int BESIDES = 64;

  private static final Pattern LINE = Pattern.compile("Max open files +(\\d{1,18}) ");

  private DescriptorLimit() {}

  /** The job, with no more of an array's tasks at a time than there are descriptors for. */
  static JobSpec fit(JobSpec job, int nodes) {
    long needed = BESIDES + (long) PER_NODE * nodes;
    long limit = limit().orElse(Long.MAX_VALUE);
    if (needed > limit) {
      throw new IllegalArgumentException(
          "a job on %d %s needs about %d open files, and the limit is %d; raise it with 'ulimit -n'"
              .formatted(nodes, nodes == 1 ? "node" : "nodes", needed, limit));
    }
    long atOnce = (limit - BESIDES) / ((long) PER_ARRAY_TASK * nodes);
    return job.array()
        .filter(array -> atOnce < array.throttle().orElse(array.size()))
        .map(array -> job.toBuilder().array(array.throttle((int) Math.max(1, atOnce))).build())
        .orElse(job);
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
