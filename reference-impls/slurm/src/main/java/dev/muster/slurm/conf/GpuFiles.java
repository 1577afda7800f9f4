package dev.muster.slurm.conf;

import dev.muster.api.HostList;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Tells from a GPU's device file by which number a variable such as CUDA's names it. */
final class GpuFiles {
  static final int MAX_DEVICES = 1024;

  private static final Pattern ENTRY = Pattern.compile("(?:[^,\\[]|\\[[^\\]]*+\\]?)++");
  private static final Pattern NUMBERED = Pattern.compile("(?:.*/)?([^/]*?)(\\d{1,4})");
  private static final int FIRST_RENDER_NODE = 128;

  /** A GPU that can be split has this many render nodes, of which the first is listed. */
  private static final int RENDER_NODES_PER_GPU = 8;

  private GpuFiles() {}

  /** The files of a list such as {@code /dev/nvidia[0-1],/dev/nvidia3}. */
  static List<String> expand(String list) {
    List<String> files = new ArrayList<>();
    for (Matcher entry = ENTRY.matcher(list); entry.find(); ) {
      String path = entry.group();
      int name = path.lastIndexOf('/') + 1;
      List<String> names =
          path.contains("[") ? HostList.parse(path.substring(name)) : List.of(path.substring(name));
      if (files.size() + names.size() > MAX_DEVICES) {
        throw new IllegalArgumentException("the limit is " + MAX_DEVICES + " devices");
      }
      names.forEach(each -> files.add(path.substring(0, name) + each));
    }
    return files;
  }

  /**
   * The number of one of a node's GPUs; empty if it cannot be told. NVIDIA's files bear it. Other
   * makers' GPUs are counted in order, so a gap may be a broken GPU or a device that is none.
   */
  static OptionalInt index(int position, List<String> files) {
    Matcher own = NUMBERED.matcher(files.get(position));
    if (!own.matches()) {
      return OptionalInt.of(position);
    } else if (own.group(1).equals("nvidia")) {
      return OptionalInt.of(Integer.parseInt(own.group(2)));
    }
    List<Integer> numbers =
        files.stream()
            .map(NUMBERED::matcher)
            .filter(Matcher::matches)
            .map(file -> Integer.parseInt(file.group(2)))
            .distinct()
            .sorted()
            .toList();
    boolean render = own.group(1).equals("renderD");
    int first = render ? FIRST_RENDER_NODE : 0;
    return isRun(numbers, first, 1) || (render && isRun(numbers, first, RENDER_NODES_PER_GPU))
        ? OptionalInt.of(numbers.indexOf(Integer.parseInt(own.group(2))))
        : OptionalInt.empty();
  }

  private static boolean isRun(List<Integer> numbers, int first, int stride) {
    return IntStream.range(0, numbers.size()).allMatch(i -> numbers.get(i) == first + i * stride);
  }
}
