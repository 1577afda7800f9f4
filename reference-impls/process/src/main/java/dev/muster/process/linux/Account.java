package dev.muster.process.linux;

import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import dev.muster.api.OsText;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A user, as the C library's name service knows it. */
public record Account(
    String name, int uid, int gid, List<Integer> groups, String home, String shell) {
  private static final int ENTRY_BYTES = 64 << 10;
  private static final int MAX_GROUPS = 65536;
  private static final int PR_SET_DUMPABLE = 4;
  private static final int SYS_KEYCTL_X86 = 250;
  private static final int SYS_KEYCTL_ARM = 219;
  private static final int KEYCTL_JOIN_SESSION_KEYRING = 1;

  // The size of struct passwd, and positions in it.
  private static final int PASSWD_BYTES = 48;
  private static final int PW_UID = 16;
  private static final int PW_GID = 20;
  private static final int PW_DIR = 32;
  private static final int PW_SHELL = 40;

  /** Looks a user up, which may block; throws {@link OsException} if the name service fails. */
  public static Optional<Account> named(String name) {
    byte[] wanted = Libc.cString(name);
    try (Memory entry = new Memory(PASSWD_BYTES + ENTRY_BYTES)) {
      long address = Pointer.nativeValue(entry);
      long[] found = new long[1];
      int error = Libc.getpwnam_r(wanted, address, address + PASSWD_BYTES, ENTRY_BYTES, found);
      if (found[0] == 0
          && (error == 0 || error == OsException.ENOENT || error == OsException.ESRCH)) {
        return Optional.empty();
      }
      Libc.checkReturned(error);
      int gid = entry.getInt(PW_GID);
      int[] groups = new int[MAX_GROUPS];
      int[] count = {MAX_GROUPS};
      if (Libc.getgrouplist(wanted, gid, groups, count) < 0) {
        throw new OsException(OsException.EINVAL);
      }
      return Optional.of(
          new Account(
              name,
              entry.getInt(PW_UID),
              gid,
              Arrays.stream(groups, 0, count[0]).sorted().boxed().toList(),
              text(entry.getPointer(PW_DIR)),
              text(entry.getPointer(PW_SHELL))));
    }
  }

  private static String text(@Nullable Pointer string) {
    return string == null
        ? ""
        : OsText.decode(string.getByteArray(0, (int) string.indexOf(0, (byte) 0)));
  }

  /**
   * Gives this thread, and those that it starts, an empty session keyring. Whoever inherits root's
   * can read the keys in it, whatever their uid. A system that refuses the call has no keyrings.
   */
  public static void leaveSessionKeyring() {
    Libc.load();
    int keyctl = Libc.isX86() ? SYS_KEYCTL_X86 : SYS_KEYCTL_ARM;
    if (Libc.syscall(keyctl, KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0) < 0
        && Libc.errno() != OsException.ENOSYS
        && Libc.errno() != OsException.EPERM) {
      throw new OsException(Libc.errno());
    }
  }

  /**
   * Gives up root for good, in every thread. The user can then signal this process, but can neither
   * trace it nor reach the descriptors that it opened as root.
   */
  public static void become(int uid, int gid, int[] groups) {
    Libc.check(Libc.setgroups(groups.length, groups));
    Libc.check(Libc.setresgid(gid, gid, gid));
    Libc.check(Libc.setresuid(uid, uid, uid));
    Libc.check(Libc.prctl(PR_SET_DUMPABLE, 0L, 0, 0, 0));
  }
}
