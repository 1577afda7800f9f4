package dev.muster.process.spool;

import dev.muster.api.Channel;
import dev.muster.process.container.CgroupPaths;
import dev.muster.process.container.CpuMicros;
import dev.muster.process.keeper.detached.StreamId;
import dev.muster.process.keeper.detached.TaskList;
import dev.muster.process.procfs.JvmId;
import dev.muster.process.procfs.ProcessId;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.function.Function;

/**
 * All that is needed to find a container with nobody left to ask.
 *
 * @param parent the JVM that starts its tasks
 * @param temporaryDirectory where that JVM keeps scripts and gates
 * @param begun whether any of its tasks may have run
 * @param started its tasks; none until their start is over
 */
record ContainerRecord(
    String name,
    int uid,
    JvmId parent,
    Path temporaryDirectory,
    Optional<CgroupPaths> cgroups,
    TaskList taskList,
    boolean begun,
    List<ProcessId> started) {

  static final String BEGUN_LINE = "begun\n";

  /** The lines that are written before anything is made. */
  String head() {
    StringBuilder text = new StringBuilder();
    line(text, "uid", uid);
    line(text, "parent", parent);
    line(text, "tmp", temporaryDirectory);
    cgroups.ifPresent(
        paths -> {
          line(text, "cgroup", paths.tracking());
          if (!paths.spent().equals(CpuMicros.NONE)) {
            line(text, "spent", paths.spent().user() + " " + paths.spent().system());
          }
          paths
              .controllers()
              .forEach((controller, path) -> line(text, controller.kernelName, path));
        });
    for (Channel channel : List.of(Channel.STDOUT, Channel.STDERR)) {
      List<Integer> ranks = new ArrayList<>();
      for (StreamId id : taskList.streams()) {
        if (id.channel() == channel) {
          ranks.add(id.rank());
        }
      }
      line(text, key(channel), words(ranks));
    }
    return line(text, "ranks", words(taskList.ranks())).toString();
  }

  static String startedLine(List<ProcessId> tasks) {
    return line(new StringBuilder(), "started", words(tasks)).toString();
  }

  private static String key(Channel channel) {
    return channel == Channel.STDOUT ? "stdout" : "stderr";
  }

  private static StringBuilder line(StringBuilder text, String key, Object value) {
    return text.append(key).append(' ').append(value).append('\n');
  }

  private static String words(List<?> values) {
    StringJoiner words = new StringJoiner(" ");
    values.forEach(value -> words.add(value.toString()));
    return words.toString();
  }

  /** Reads the whole lines. Empty if the head is not whole, since nothing was made then. */
  static Optional<ContainerRecord> parse(String name, String text) {
    Map<String, String> lines = new HashMap<>();
    text.substring(0, text.lastIndexOf('\n') + 1)
        .lines()
        .map(line -> line.split(" ", 2))
        .forEach(parts -> lines.put(parts[0], parts.length > 1 ? parts[1] : ""));
    if (!lines.containsKey("ranks")) {
      return Optional.empty();
    }
    List<StreamId> streams = new ArrayList<>();
    for (Channel channel : List.of(Channel.STDOUT, Channel.STDERR)) {
      streams.addAll(
          list(lines, key(channel), rank -> new StreamId(Integer.parseInt(rank), channel)));
    }
    return Optional.of(
        new ContainerRecord(
            name,
            Integer.parseInt(lines.getOrDefault("uid", "")),
            JvmId.parse(lines.getOrDefault("parent", "")),
            path(lines, "tmp").orElseThrow(),
            path(lines, "cgroup").map(tracking -> cgroups(tracking, lines)),
            new TaskList(list(lines, "ranks", Integer::valueOf), streams),
            lines.containsKey("begun"),
            list(lines, "started", ProcessId::parse)));
  }

  private static CgroupPaths cgroups(Path tracking, Map<String, String> lines) {
    Iterator<Long> spent = list(lines, "spent", Long::valueOf).iterator();
    return new CgroupPaths(
        tracking,
        CgroupPaths.of(tracking, controller -> path(lines, controller.kernelName)).controllers(),
        spent.hasNext() ? new CpuMicros(spent.next(), spent.next()) : CpuMicros.NONE);
  }

  private static Optional<Path> path(Map<String, String> lines, String key) {
    return Optional.ofNullable(lines.get(key)).map(Path::of);
  }

  private static <T> List<T> list(
      Map<String, String> lines, String key, Function<String, T> parse) {
    String words = lines.getOrDefault(key, "");
    return words.isEmpty() ? List.of() : Arrays.stream(words.split(" ")).map(parse).toList();
  }
}
