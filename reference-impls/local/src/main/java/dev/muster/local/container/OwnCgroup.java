package dev.muster.local.container;

import dev.muster.api.OsText;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the directory of this JVM's cgroup in a hierarchy, wherever that is mounted. */
final class OwnCgroup {
  private static final String V2_PREFIX = "0::";
  private static final int MOUNT_ROOT = 3;
  private static final int MOUNT_POINT = 4;
  private static final Pattern OCTAL_ESCAPE = Pattern.compile("\\\\([0-7]{3})");

  private OwnCgroup() {}

  static Path find() {
    return find(read("/proc/self/cgroup"), read("/proc/self/mountinfo"));
  }

  static Path find(String cgroups, String mounts) {
    Path own =
        cgroups
            .lines()
            .filter(line -> line.startsWith(V2_PREFIX))
            .map(line -> Path.of(line.substring(V2_PREFIX.length())))
            .findFirst()
            .orElseThrow(() -> new IllegalStateException("this process is in no cgroup v2"));
    return locate(own, mounts.lines().filter(line -> line.contains(" - cgroup2 ")))
        .orElseThrow(
            () ->
                new IllegalStateException("no cgroup v2 file system is mounted that holds " + own));
  }

  /** The one in the v1 hierarchy that has this controller, if any has. */
  static Optional<Path> findV1(String controller) {
    return findV1(controller, read("/proc/self/cgroup"), read("/proc/self/mountinfo"));
  }

  static Optional<Path> findV1(String controller, String cgroups, String mounts) {
    Stream<String> hierarchy =
        mounts
            .lines()
            .filter(line -> line.contains(" - cgroup "))
            .filter(line -> lists(line.substring(line.lastIndexOf(' ') + 1), controller));
    return cgroups
        .lines()
        .map(line -> line.split(":", 3))
        .filter(fields -> lists(fields[1], controller))
        .findFirst()
        .flatMap(fields -> locate(Path.of(fields[2]), hierarchy));
  }

  private static boolean lists(String commaSeparated, String word) {
    return List.of(commaSeparated.split(",", -1)).contains(word);
  }

  private static Optional<Path> locate(Path own, Stream<String> mounts) {
    for (String mount : mounts.toList()) {
      String[] fields = mount.split(" ", -1);
      Path root = unescape(fields[MOUNT_ROOT]);
      if (own.startsWith(root)) {
        return Optional.of(unescape(fields[MOUNT_POINT]).resolve(root.relativize(own)));
      }
    }
    return Optional.empty();
  }

  private static Path unescape(String field) {
    return Path.of(
        OCTAL_ESCAPE
            .matcher(field)
            .replaceAll(
                code ->
                    Matcher.quoteReplacement(
                        Character.toString(Integer.parseInt(code.group(1), 8)))));
  }

  private static String read(String file) {
    try {
      return OsText.decode(Files.readAllBytes(Path.of(file)));
    } catch (IOException e) {
      throw new UncheckedIOException("cannot read " + file, e);
    }
  }
}
