package dev.muster.process.linux;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.api.OsText;
import java.nio.file.Path;

/** Calls on bare file descriptors. All are opened close-on-exec; failures throw OsException. */
public final class Fds {
  /** AT_FDCWD, which stands for this JVM's working directory in place of a descriptor. */
  public static final int CURRENT_DIRECTORY = -100;

  public static final int O_RDONLY = 0;
  public static final int O_WRONLY = 1;
  public static final int O_RDWR = 2;
  public static final int O_CREAT = 0x40;
  public static final int O_TRUNC = 0x200;
  public static final int O_APPEND = 0x400;
  public static final int O_NONBLOCK = 0x800;
  public static final int O_PATH = 0x200000;
  static final int O_CLOEXEC = 0x80000;

  private static final int O_NOCTTY = 0x100;
  private static final int F_SETFL = 4;
  private static final int F_SETLEASE = 1024;
  private static final int F_WRLCK = 1;
  private static final int F_UNLCK = 2;
  private static final int F_DUPFD_CLOEXEC = 1030;
  private static final int SYS_STATX_X86 = 332;
  private static final int SYS_STATX_ARM = 291;
  private static final int AT_EMPTY_PATH = 0x1000;
  private static final int STATX_NLINK = 4;
  private static final int STATX_INTS = 64;
  private static final int STX_NLINK = 4;
  private static final int AF_UNIX = 1;
  private static final int SOCK_STREAM = 1;
  private static final int F_OK = 0;
  private static final int X_OK = 1;
  private static final int READ_WRITE_FOR_ALL = 0666;
  private static final int READ_WRITE_FOR_OWNER = 0600;

  /** The two ends of a pipe. */
  public record Pipe(int readEnd, int writeEnd) {}

  private Fds() {}

  public static int open(Path path, int flags) {
    return open(CURRENT_DIRECTORY, path.toString(), flags);
  }

  public static int open(int directory, String path, int flags) {
    byte[] name = Libc.cString(path);
    int fd;
    do {
      fd = Libc.openat(directory, name, flags | O_CLOEXEC | O_NOCTTY, READ_WRITE_FOR_ALL);
    } while (fd < 0 && Libc.errno() == OsException.EINTR);
    return Libc.check(fd);
  }

  /** Replaces the flags that can change after opening, such as O_APPEND and O_NONBLOCK. */
  public static void setFlags(int fd, int flags) {
    Libc.check(Libc.fcntl(fd, F_SETFL, flags));
  }

  public static int duplicate(int fd) {
    return duplicate(fd, 0);
  }

  /** The copy has this number or a higher one. */
  public static int duplicate(int fd, int lowest) {
    return Libc.check(Libc.fcntl(fd, F_DUPFD_CLOEXEC, lowest));
  }

  /** How many hard links a file has. */
  public static int links(Path file) {
    return links(CURRENT_DIRECTORY, file.toString());
  }

  /**
   * An empty path stands for the descriptor itself. Unlike stat, statx is alike on all machines.
   */
  static int links(int directory, String path) {
    int[] status = new int[STATX_INTS];
    int call = Libc.isX86() ? SYS_STATX_X86 : SYS_STATX_ARM;
    Libc.check(
        Libc.syscall(call, directory, Libc.cString(path), AT_EMPTY_PATH, STATX_NLINK, status));
    return status[STX_NLINK];
  }

  public static Pipe pipe() {
    int[] ends = new int[2];
    Libc.check(Libc.pipe2(ends, O_CLOEXEC));
    return new Pipe(ends[0], ends[1]);
  }

  /** The two ends of a Unix stream socket. */
  public static int[] socketPair() {
    int[] ends = new int[2];
    Libc.check(Libc.socketpair(AF_UNIX, SOCK_STREAM | O_CLOEXEC, 0, ends));
    return ends;
  }

  /** Whether the directory was there, and could be removed. */
  public static boolean removeDirectory(Path path) {
    Libc.load();
    return Libc.rmdir(Libc.cString(path.toString())) == 0;
  }

  /**
   * Whether no process has a regular file of this user's open or mapped; false if that cannot be
   * told. Only then does the kernel grant a write lease; see fcntl(2). This JVM gets SIGIO if the
   * file is opened meanwhile.
   */
  public static boolean isOpenNowhere(Path file) {
    int fd =
        Libc.openat(
            CURRENT_DIRECTORY,
            Libc.cString(file.toString()),
            O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
            0);
    if (fd < 0) {
      return false;
    }
    boolean leased = Libc.fcntl(fd, F_SETLEASE, F_WRLCK) == 0;
    if (leased) {
      Libc.fcntl(fd, F_SETLEASE, F_UNLCK); // A child that is being spawned may have a copy of fd.
    }
    close(fd);
    return leased;
  }

  public static void makeFifo(Path path) {
    Libc.check(Libc.mkfifo(Libc.cString(path.toString()), READ_WRITE_FOR_OWNER));
  }

  /** Whether this user may execute the file, or search the directory. */
  public static boolean isExecutable(int directory, String path) {
    return Libc.faccessat(directory, Libc.cString(path), X_OK, 0) == 0;
  }

  public static boolean exists(int directory, String path) {
    return Libc.faccessat(directory, Libc.cString(path), F_OK, 0) == 0;
  }

  /** Writes a short text in one call, so that it is not mixed with what others append. */
  public static void write(int fd, String text) {
    writeControl(fd, text);
  }

  /** Writes a value to a kernel control file. */
  public static void writeControl(Path file, String value) {
    int fd = open(file, O_WRONLY);
    try {
      writeControl(fd, value);
    } finally {
      close(fd);
    }
  }

  static void writeControl(int fd, String value) {
    byte[] bytes = OsText.encode(value);
    Libc.check(Libc.write(fd, bytes, bytes.length));
  }

  /** Writes a short text, for a reader whose absence is no failure. */
  public static void writeIfPossible(int fd, String text) {
    byte[] bytes = OsText.encode(text);
    Libc.write(fd, bytes, bytes.length);
  }

  /** The first 256 bytes of a kernel control file, for three system calls. */
  public static String readControl(Path file) {
    int fd = open(file, O_RDONLY);
    try {
      return readControl(fd);
    } finally {
      close(fd);
    }
  }

  /** The present value of an open kernel control file, up to 256 bytes. */
  static String readControl(int fd) {
    byte[] buffer = new byte[256];
    return new String(buffer, 0, Libc.check(Libc.pread(fd, buffer, buffer.length, 0)), UTF_8);
  }

  public static void close(int fd) {
    Libc.close(fd); // Linux frees the descriptor even when this fails.
  }
}
