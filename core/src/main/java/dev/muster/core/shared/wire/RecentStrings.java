package dev.muster.core.shared.wire;

import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;

/**
 * Lets decoded strings share one copy. A million queued jobs have few users, names and variables
 * between them. Threads may race for a slot, which is harmless, since strings are immutable.
 */
final class RecentStrings {
  private static final int MAX_LENGTH = 256;
  private static final @Nullable String[] SLOTS = new String[8192];

  /** These turn most strangers away without a look at the string, which is seldom in a cache. */
  private static final int[] HASHES = new int[SLOTS.length];

  private RecentStrings() {}

  static String latin1(byte[] bytes, int start, int length) {
    if (length > MAX_LENGTH) {
      return new String(bytes, start, length, StandardCharsets.ISO_8859_1);
    }
    int hash = 0;
    for (int i = 0; i < length; i++) {
      hash = 31 * hash + bytes[start + i];
    }
    int slot = (hash ^ hash >>> 13) & (SLOTS.length - 1);
    String known = HASHES[slot] == hash ? SLOTS[slot] : null;
    if (known == null || !matches(known, bytes, start, length)) {
      known = new String(bytes, start, length, StandardCharsets.ISO_8859_1);
      SLOTS[slot] = known;
      HASHES[slot] = hash;
    }
    return known;
  }

  private static boolean matches(String text, byte[] bytes, int start, int length) {
    if (text.length() != length) {
      return false;
    }
    for (int i = 0; i < length; i++) {
      if (text.charAt(i) != (bytes[start + i] & 0xff)) {
        return false;
      }
    }
    return true;
  }
}
