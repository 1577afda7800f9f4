package dev.muster.slurm.text;

import java.util.Collection;
import java.util.Locale;
import java.util.stream.IntStream;

/** Helps error messages to show what was written, and what was probably meant. */
public final class Spelling {
  private static final int LONGEST_SHOWN = 80;

  private Spelling() {}

  /** A user's text in quotes, shortened and on one line. */
  public static String quote(String text) {
    String shown = text.length() > LONGEST_SHOWN ? text.substring(0, LONGEST_SHOWN) + "..." : text;
    return '"' + shown.replaceAll("\\p{Cntrl}", "?") + '"';
  }

  /** {@code "; did you mean X?"} for the nearest name, or nothing if none is near. */
  public static String suggestion(String word, Collection<String> names) {
    if (word.length() > LONGEST_SHOWN) {
      return "";
    }
    String suggestion = "";
    int best = Math.max(2, word.length() / 3) + 1;
    for (String name : names) {
      int distance = distance(word.toLowerCase(Locale.ROOT), name.toLowerCase(Locale.ROOT));
      if (distance < best) {
        best = distance;
        suggestion = "; did you mean " + name + "?";
      }
    }
    return suggestion;
  }

  /** Levenshtein distance, one row at a time. */
  private static int distance(String a, String b) {
    int[] row = IntStream.rangeClosed(0, b.length()).toArray();
    for (int i = 1; i <= a.length(); i++) {
      int diagonal = row[0];
      row[0] = i;
      for (int j = 1; j <= b.length(); j++) {
        int replaced = diagonal + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
        diagonal = row[j];
        row[j] = Math.min(replaced, Math.min(row[j], row[j - 1]) + 1);
      }
    }
    return row[b.length()];
  }
}
