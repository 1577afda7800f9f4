package dev.muster.slurm.text;

import dev.muster.api.Resource;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads comma-separated lists of things that are counted. A count is 1 unless given. */
public final class Resources {
  private static final Pattern COUNT = Pattern.compile("(\\d{1,13})(?:([kmgtp])(?:i?b)?)?");

  private Resources() {}

  /** Entries of {@code name[:type][:count]}, as in {@code --gres}. */
  public static List<Resource> generic(String text) {
    return entries(text)
        .map(entry -> resource(entry.replaceFirst("^gres[:/]", ""), "NAME[:TYPE][:COUNT]"))
        .toList();
  }

  /** Entries of {@code [type:]count}, as in {@code --gpus}. */
  public static List<Resource> gpus(String text) {
    if (entries(text).findAny().isEmpty()) {
      throw Units.expected(text, "[TYPE:]COUNT");
    }
    return entries(text)
        .map(entry -> resource("gpu:" + entry.replaceFirst("^gpu:", ""), "[TYPE:]COUNT"))
        .toList();
  }

  /** Entries of {@code name[:count]}, or the older {@code name*count}. */
  public static List<Resource> licenses(String text) {
    return entries(text)
        .map(entry -> entry.split("[:*]", 2))
        .map(parts -> Resource.of(parts[0], parts.length == 1 ? 1 : count(parts[1])))
        .toList();
  }

  /** A whole number, in which K, M, G, T and P are powers of 1,024. */
  public static long count(String text) {
    Matcher count = COUNT.matcher(Units.plain(text));
    if (!count.matches()) {
      throw Units.expected(text, "a whole number");
    }
    int shift = count.group(2) == null ? 0 : 10 * (1 + "kmgtp".indexOf(count.group(2)));
    if (Long.parseLong(count.group(1)) > Resource.MAX_COUNT >> shift) {
      throw Units.expected(text, "within the limit of " + Resource.MAX_COUNT);
    }
    return Long.parseLong(count.group(1)) << shift;
  }

  private static Resource resource(String entry, String form) {
    String[] parts = entry.split(":", -1);
    String last = parts[parts.length - 1];
    boolean counted = parts.length == 3 || (parts.length == 2 && looksLikeCount(parts[0], last));
    if (parts.length > 3) {
      throw Units.expected(entry, form);
    }
    long count = counted ? count(last) : 1;
    return parts.length == (counted ? 3 : 2)
        ? Resource.of(parts[0], parts[1], count)
        : Resource.of(parts[0], count);
  }

  /** A type may start with a digit, as {@code 1g.5gb} and a GPU's {@code 32gb} do. */
  private static boolean looksLikeCount(String name, String text) {
    return text.matches("[-+.\\d]*")
        || (!name.equals(Resource.GPU) && COUNT.matcher(text).matches());
  }

  private static Stream<String> entries(String text) {
    return Units.list(Units.plain(text)).stream();
  }
}
