package dev.muster.process.procfs;

import dev.muster.api.OsText;
import dev.muster.api.ResourceLimit;
import java.util.EnumMap;
import java.util.Map;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** This JVM's umask and resource limits, read once. Without {@code /proc} nothing is known. */
public record OwnSettings(
    OptionalInt umask, Map<ResourceLimit, Long> soft, Map<ResourceLimit, Long> hard) {
  private static final Pattern UMASK = Pattern.compile("\nUmask:\t([0-7]+)");
  private static final Pattern VALUES = Pattern.compile(" ([0-9]+|unlimited) +([0-9]+|unlimited) ");

  private static volatile @Nullable OwnSettings own;

  public static OwnSettings get() {
    OwnSettings known = own;
    if (known == null) {
      known = read((int) ProcessHandle.current().pid());
      own = known;
    }
    return known;
  }

  private static OwnSettings read(int pid) {
    Map<ResourceLimit, Long> soft = new EnumMap<>(ResourceLimit.class);
    Map<ResourceLimit, Long> hard = new EnumMap<>(ResourceLimit.class);
    String[] rows = OsText.decode(ProcFiles.read(pid, "limits")).split("\n", -1);
    for (ResourceLimit limit : ResourceLimit.values()) {
      int row = 1 + number(limit); // The first is the heading.
      Matcher values = VALUES.matcher(row < rows.length ? rows[row] : "");
      if (values.find()) {
        soft.put(limit, value(values.group(1)));
        hard.put(limit, value(values.group(2)));
      }
    }
    Matcher umask = UMASK.matcher(OsText.decode(ProcFiles.read(pid, "status")));
    return new OwnSettings(
        umask.find() ? OptionalInt.of(Integer.parseInt(umask.group(1), 8)) : OptionalInt.empty(),
        soft,
        hard);
  }

  private static long value(String text) {
    long value = text.equals("unlimited") ? -1 : Long.parseUnsignedLong(text);
    return value < 0 ? ResourceLimit.UNLIMITED : value;
  }

  /** The kernel's number for a limit, on x86-64 and AArch64. */
  public static int number(ResourceLimit limit) {
    return switch (limit) {
      case CPU -> 0;
      case FSIZE -> 1;
      case DATA -> 2;
      case STACK -> 3;
      case CORE -> 4;
      case RSS -> 5;
      case NPROC -> 6;
      case NOFILE -> 7;
      case MEMLOCK -> 8;
      case AS -> 9;
    };
  }
}
