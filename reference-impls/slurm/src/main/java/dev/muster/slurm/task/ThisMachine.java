package dev.muster.slurm.task;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** Who and where this process is, from {@code /proc}. */
public final class ThisMachine {
  /** The host name; asking the JDK would wait for a name server. */
  public static final String HOST_NAME = hostName();

  static final String USER = System.getProperty("user.name", "");
  static final Optional<String> UID = owner("unix:uid");
  static final Optional<String> GID = owner("unix:gid");

  private ThisMachine() {}

  private static String hostName() {
    try {
      return Files.readString(Path.of("/proc/sys/kernel/hostname")).strip();
    } catch (IOException e) {
      return "localhost";
    }
  }

  private static Optional<String> owner(String attribute) {
    try {
      int id = (Integer) Files.getAttribute(Path.of("/proc/self"), attribute);
      return Optional.of(Integer.toUnsignedString(id));
    } catch (IOException | UnsupportedOperationException e) {
      return Optional.empty();
    }
  }
}
