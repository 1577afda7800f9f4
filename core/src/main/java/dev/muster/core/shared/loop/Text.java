package dev.muster.core.shared.loop;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import java.time.Duration;

/** Words for reasons and explanations. */
public final class Text {
  private static final int MAX_LINE = 4096;
  private static final CharMatcher CONTROL = CharMatcher.javaIsoControl();

  private Text() {}

  /** Such as {@code 250ms}, {@code 50s}, {@code 4m10s} or {@code 2d3h}. */
  public static String duration(Duration duration) {
    long seconds = duration.plusMillis(500).toSeconds();
    if (duration.toMillis() < 1000) {
      return duration.toMillis() <= 0 ? "0s" : duration.toMillis() + "ms";
    } else if (seconds < 60) {
      return seconds + "s";
    } else if (seconds < 3600) {
      return twoUnits(seconds / 60, "m", seconds % 60, "s");
    } else if (seconds < 86_400) {
      return twoUnits(seconds / 3600, "h", seconds / 60 % 60, "m");
    }
    return twoUnits(seconds / 86_400, "d", seconds / 3600 % 24, "h");
  }

  /** Such as {@code 1 CPU} or {@code 8 CPUs}. */
  public static String count(long count, String noun) {
    return count + " " + noun + (count == 1 ? "" : "s");
  }

  /**
   * Somebody else's text as one bounded line, which cannot forge a log entry or drive a terminal.
   */
  public static String line(String text) {
    return CONTROL.trimAndCollapseFrom(Ascii.truncate(text, MAX_LINE, "..."), ' ');
  }

  private static String twoUnits(long large, String largeUnit, long small, String smallUnit) {
    return large + largeUnit + (small == 0 ? "" : small + smallUnit);
  }
}
