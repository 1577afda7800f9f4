package dev.muster.sim.replay;

import java.util.Locale;

/** Numbers and text for people, the same in every locale. */
final class Format {
  static final long MINUTE = 60;
  static final long HOUR = 60 * MINUTE;
  static final long DAY = 24 * HOUR;

  private Format() {}

  static String whole(long number) {
    return String.format(Locale.ROOT, "%,d", number);
  }

  static String decimal(double number) {
    return String.format(Locale.ROOT, "%,.1f", number);
  }

  static String count(long count, String noun) {
    return whole(count) + " " + noun + (count == 1 ? "" : "s");
  }

  static String percent(double part) {
    return decimal(100 * part) + "%";
  }

  static String time(double seconds) {
    if (seconds < MINUTE) {
      return whole(Math.round(seconds)) + " s";
    } else if (seconds < HOUR) {
      return decimal(seconds / MINUTE) + " min";
    }
    return seconds < DAY ? decimal(seconds / HOUR) + " h" : decimal(seconds / DAY) + " d";
  }

  /** At most so many characters of a stranger's text, with none that controls a display. */
  static String shortened(String text, int most) {
    boolean cut = text.codePointCount(0, text.length()) > most;
    String start = cut ? text.substring(0, text.offsetByCodePoints(0, most)) + "..." : text;
    return start.replace('\t', ' ').replaceAll("[\\p{Cc}\\p{Cf}\\p{Cs}]", "\uFFFD");
  }

  static String html(String text) {
    return text.replace("&", "&amp;")
        .replace("<", "&lt;")
        .replace(">", "&gt;")
        .replace("\"", "&quot;");
  }
}
