package dev.muster.process.container;

import dev.muster.api.OsText;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Finds the directory of this JVM's cgroup in a hierarchy, wherever that is mounted.
 *
 * @param cgroups the text of {@code /proc/self/cgroup}
 * @param mounts the text of {@code /proc/self/mountinfo}
 */
public record OwnCgroup(String cgroups, String mounts) {
  /** The line of version 2 has an empty list of controllers. */
  private static final String V2 = "";

  private static final int MOUNT_ROOT = 3;
  private static final int MOUNT_POINT = 4;
  private static final Pattern OCTAL_ESCAPE = Pattern.compile("\\\\([0-7]{3})");

  /** Reads this JVM's present cgroups. It has none on a kernel without cgroups. */
  public static OwnCgroup read() {
    return new OwnCgroup(read("/proc/self/cgroup"), read("/proc/self/mountinfo"));
  }

  /** The directory in version 2, if that is mounted. */
  Optional<Path> v2() {
    return name(V2)
        .flatMap(own -> locate(own, mounts.lines().filter(line -> line.contains(" - cgroup2 "))));
  }

  /** The directory in the hierarchy of version 1 that has this controller, if any has. */
  Optional<Path> v1(String controller) {
    Stream<String> hierarchy =
        mounts
            .lines()
            .filter(line -> line.contains(" - cgroup "))
            .filter(line -> lists(line.substring(line.lastIndexOf(' ') + 1), controller));
    return name(controller).flatMap(own -> locate(own, hierarchy));
  }

  /** The cgroup's name in the hierarchy in which systemd would keep its units. */
  Path systemdName() {
    return name("name=systemd").or(() -> name(V2)).orElse(Path.of("/"));
  }

  private Optional<Path> name(String controller) {
    return cgroups
        .lines()
        .map(line -> line.split(":", 3))
        .filter(fields -> lists(fields[1], controller))
        .findFirst()
        .map(fields -> Path.of(fields[2]));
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
    } catch (NoSuchFileException e) {
      return "";
    } catch (IOException e) {
      throw new UncheckedIOException("cannot read " + file, e);
    }
  }
}
