package dev.muster.process.linux;

import com.sun.jna.Native;
import com.sun.jna.Platform;
import dev.muster.api.OsText;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The C library, mapped directly. Pointers are longs, so only 64-bit systems will do. */
final class Libc {
  static final int WNOHANG = 1;

  /** The loader of musl takes this name to mean itself. */
  private static final String NAME = "libc.so.6";

  private static boolean loaded;
  private static volatile boolean hasChdirAction;
  private static volatile boolean hasCloseFromAction;
  private static volatile boolean isGlibc;

  /** The spawn action that changes directory. glibc has it since 2.29, and musl since 1.1.24. */
  static final class ChdirAction {
    private ChdirAction() {}

    static native int posix_spawn_file_actions_addfchdir_np(long actions, int fd);
  }

  /** The spawn action that closes all further descriptors. glibc has it since 2.34. */
  static final class CloseFromAction {
    private CloseFromAction() {}

    static native int posix_spawn_file_actions_addclosefrom_np(long actions, int from);
  }

  /** A function that musl lacks, which tells the two libraries apart. */
  static final class Glibc {
    private Glibc() {}

    static native String gnu_get_libc_version();
  }

  private Libc() {}

  /** Links the functions, or throws with the reason. */
  static synchronized void load() {
    if (loaded) {
      return;
    }
    if (!Platform.isLinux() || !(isX86() || Platform.ARCH.equals("aarch64"))) {
      throw new UnsupportedOperationException(
          "it needs Linux on x86-64 or AArch64, not "
              + System.getProperty("os.name")
              + " on "
              + Platform.ARCH);
    }
    Native.register(Libc.class, NAME);
    hasChdirAction = linkIfPresent(ChdirAction.class);
    hasCloseFromAction = linkIfPresent(CloseFromAction.class);
    isGlibc = linkIfPresent(Glibc.class);
    Pidfds.probe();
    loaded = true;
  }

  private static boolean linkIfPresent(Class<?> functions) {
    try {
      Native.register(functions, NAME);
      return true;
    } catch (UnsatisfiedLinkError e) {
      return false;
    }
  }

  static boolean hasChdirAction() {
    return hasChdirAction;
  }

  static boolean hasCloseFromAction() {
    return hasCloseFromAction;
  }

  static boolean isGlibc() {
    return isGlibc;
  }

  static boolean isX86() {
    return Platform.ARCH.equals("x86-64");
  }

  /** The error of this thread's last call. */
  static int errno() {
    return Native.getLastError();
  }

  /** The result of a call that signals failure by a negative one. */
  static int check(long result) {
    if (result < 0) {
      throw new OsException(errno());
    }
    return (int) result;
  }

  /** The result of a call that signals failure by its error number, negated. */
  static int checkNegated(long result) {
    checkReturned((int) Math.max(0, -result));
    return (int) result;
  }

  /** Checks a call that returns its error number. */
  static void checkReturned(int error) {
    if (error != 0) {
      throw new OsException(error);
    }
  }

  static byte[] cString(String text) {
    byte[] bytes = OsText.encode(text);
    return Arrays.copyOf(bytes, bytes.length + 1);
  }

  static native String strerror(int errno);

  static native long malloc(long size);

  static native void free(long address);

  static native long memcpy(long destination, byte[] source, long size);

  static native long mmap(long address, long size, int protection, int flags, int fd, long offset);

  static native int mprotect(long address, long size, int protection);

  static native int rmdir(byte[] path);

  static native int openat(int directory, byte[] path, int flags, int mode);

  static native int faccessat(int directory, byte[] path, int mode, int flags);

  static native int mkfifo(byte[] path, int mode);

  static native int pipe2(int[] ends, int flags);

  static native int socketpair(int domain, int type, int protocol, int[] ends);

  static native int eventfd(int count, int flags);

  static native int fcntl(int fd, int command, long argument);

  static native int fcntl(int fd, int command, long[] argument);

  static native int ioctl(int fd, long request, int[] argument);

  static native long read(int fd, ByteBuffer buffer, long size);

  static native long read(int fd, byte[] buffer, long size);

  static native long pread(int fd, byte[] buffer, long size, long offset);

  static native long pread(int fd, ByteBuffer buffer, long size, long offset);

  static native long write(int fd, byte[] buffer, long size);

  static native int close(int fd);

  static native int epoll_create1(int flags);

  static native int epoll_ctl(int epoll, int operation, int fd, int[] event);

  static native int epoll_wait(int epoll, int[] events, int most, int timeout);

  static native int kill(int pid, int signal);

  static native long signal(int signal, long handler);

  static native int getsid(int pid);

  static native int prctl(int option, int[] value, long third, long fourth, long fifth);

  static native int prctl(int option, long value, long third, long fourth, long fifth);

  static native int prctl(int option, byte[] value, long third, long fourth, long fifth);

  static native int prlimit(int pid, int resource, long @Nullable [] now, long @Nullable [] old);

  static native int sched_getaffinity(int pid, long size, long[] mask);

  static native int sched_setaffinity(int pid, long size, long[] mask);

  static native int unshare(int flags);

  static native int umask(int mask);

  static native int chdir(byte[] path);

  static native int fchdir(int fd);

  static native int setsid();

  static native int setgroups(long count, int[] groups);

  static native int setresgid(int real, int effective, int saved);

  static native int setresuid(int real, int effective, int saved);

  static native int getpwnam_r(byte[] name, long entry, long buffer, long size, long[] result);

  static native int getgrouplist(byte[] name, int group, int[] groups, int[] count);

  static native int waitpid(int pid, long status, int options);

  /** Makes the pidfd calls, which glibc wraps only since 2.36. */
  static native long syscall(long number, long first, long second, long third, long fourth);

  /** Calls waitid directly, because its wrapper drops the usage. */
  static native long syscall(long number, long type, long id, int[] info, long flags, long[] usage);

  /** Calls statx, which older C libraries do not wrap. */
  static native long syscall(long number, long fd, byte[] path, long flags, long mask, int[] out);

  static native int posix_spawn(
      int[] pid, byte[] path, long actions, long attributes, long arguments, long environment);

  static native int posix_spawnattr_init(long attributes);

  static native int posix_spawnattr_destroy(long attributes);

  static native int posix_spawnattr_setflags(long attributes, short flags);

  static native int posix_spawnattr_setsigmask(long attributes, long[] signals);

  static native int posix_spawnattr_setsigdefault(long attributes, long[] signals);

  static native int posix_spawn_file_actions_init(long actions);

  static native int posix_spawn_file_actions_destroy(long actions);

  static native int posix_spawn_file_actions_adddup2(long actions, int fd, int newFd);

  static native int posix_spawn_file_actions_addclose(long actions, int fd);

  static native int posix_spawn_file_actions_addopen(
      long actions, int fd, byte[] path, int flags, int mode);
}
