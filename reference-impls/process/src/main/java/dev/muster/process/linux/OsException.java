package dev.muster.process.linux;

/** A system call failed. The message is the C library's text for the error. */
public final class OsException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public static final int EPERM = 1;
  public static final int ENOENT = 2;
  public static final int ESRCH = 3;
  public static final int EINTR = 4;
  public static final int ENXIO = 6;
  public static final int EBADF = 9;
  public static final int EAGAIN = 11;
  public static final int ENOMEM = 12;
  public static final int EACCES = 13;
  public static final int EINVAL = 22;
  public static final int ENFILE = 23;
  public static final int EMFILE = 24;
  public static final int ETXTBSY = 26;
  public static final int ENOSYS = 38;

  private final int errno;

  public OsException(int errno) {
    super(Libc.strerror(errno));
    this.errno = errno;
  }

  public int errno() {
    return errno;
  }

  /** Whether the machine or this JVM has run out of processes, memory or descriptors. */
  public boolean isExhaustion() {
    return errno == EAGAIN || errno == ENOMEM || errno == ENFILE || errno == EMFILE;
  }

  /** The C library's text for the error. */
  public String text() {
    return String.valueOf(getMessage());
  }
}
