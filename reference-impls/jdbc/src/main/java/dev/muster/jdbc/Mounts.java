package dev.muster.jdbc;

import dev.muster.api.OsText;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The kernel's table of mounts. {@link Files#getFileStore} would not do: of several mounts at one
 * place it gives the first, which for an automounted home directory is only the trigger.
 */
record Mounts(Path table) {
  static final Mounts OF_THIS_PROCESS = new Mounts(Path.of("/proc/self/mounts"));

  private static final Pattern ESCAPE = Pattern.compile("\\\\([0-7]{3})");
  private static final Set<String> NETWORK_TYPES =
      Set.of(
          "afs",
          "beegfs",
          "ceph",
          "cifs",
          "fuse.ceph-fuse",
          "fuse.daos",
          "fuse.gcsfuse",
          "fuse.glusterfs",
          "fuse.juicefs",
          "fuse.rclone",
          "fuse.s3fs",
          "fuse.sshfs",
          "gfs2",
          "gpfs",
          "lustre",
          "nfs",
          "nfs4",
          "ocfs2",
          "panfs",
          "pvfs2",
          "smb3",
          "wekafs");

  /** Refuses a directory that is on a network file system, or would be once it is made. */
  void requireLocal(Path directory) throws IOException {
    if (Files.notExists(table)) {
      return; // This is not Linux.
    }
    Path existing = directory;
    while (!Files.exists(existing) && existing.getParent() != null) {
      existing = existing.getParent();
    }
    String path = existing.toRealPath() + "/";
    String place = "";
    String type = "";
    for (String line : OsText.decode(Files.readAllBytes(table)).split("\n", -1)) {
      String[] fields = line.split(" ", -1);
      String point = fields.length < 3 ? "" : unescape(fields[1]);
      // A later mount at the same place hides the earlier one.
      if (path.startsWith(point.endsWith("/") ? point : point + "/")
          && point.length() >= place.length()
          && !point.isEmpty()) {
        place = point;
        type = fields[2];
      }
    }
    if (NETWORK_TYPES.contains(type)) {
      throw new IOException(
          directory
              + " is on a network file system ("
              + type
              + " at "
              + place
              + "), where SQLite's locks and log are not safe. Put the store on a local disk,"
              + " moving any that is there, or use PostgreSQL");
    }
  }

  private static String unescape(String field) {
    return ESCAPE
        .matcher(field)
        .replaceAll(
            code ->
                Matcher.quoteReplacement(Character.toString(Integer.parseInt(code.group(1), 8))));
  }
}
