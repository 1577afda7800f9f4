package dev.muster.local.container;

import dev.muster.api.OsText;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds the directory of this JVM's cgroup in the v2 hierarchy, wherever that is mounted. */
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
    for (String mount : mounts.lines().filter(line -> line.contains(" - cgroup2 ")).toList()) {
      String[] fields = mount.split(" ", -1);
      Path root = unescape(fields[MOUNT_ROOT]);
      if (own.startsWith(root)) {
        return unescape(fields[MOUNT_POINT]).resolve(root.relativize(own));
      }
    }
    throw new IllegalStateException("no cgroup v2 file system is mounted that holds " + own);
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
