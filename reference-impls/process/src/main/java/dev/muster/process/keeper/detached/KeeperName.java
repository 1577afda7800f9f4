package dev.muster.process.keeper.detached;

import dev.muster.process.procfs.JvmId;
import java.nio.file.Path;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The name of a keeper's socket, which says all that an agent must know before it connects.
 *
 * @param version of the protocol
 * @param stamp sums up its code and its groups; one with another stamp is given no new tasks
 */
record KeeperName(int version, int uid, String stamp, JvmId owner) {
  private static final Pattern NAME =
      Pattern.compile("v([0-9]{1,9})-([0-9]{1,10})-([0-9a-f]+)-(" + JvmId.PATTERN + ")");

  static Optional<KeeperName> of(Path socket) {
    Matcher name = NAME.matcher(String.valueOf(socket.getFileName()));
    return name.matches()
        ? Optional.of(
            new KeeperName(
                Integer.parseInt(name.group(1)),
                Integer.parseUnsignedInt(name.group(2)),
                name.group(3),
                JvmId.parse(name.group(4))))
        : Optional.empty();
  }

  @Override
  public String toString() {
    return "v" + version + "-" + Integer.toUnsignedString(uid) + "-" + stamp + "-" + owner;
  }
}
