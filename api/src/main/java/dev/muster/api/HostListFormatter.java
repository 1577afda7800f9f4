package dev.muster.api;

import java.util.List;
import java.util.StringJoiner;

/** Writes the short form of a {@link HostList}: neighbours that share a prefix share a bracket. */
final class HostListFormatter {
  private HostListFormatter() {}

  static String format(List<String> names) {
    StringJoiner entries = new StringJoiner(",");
    int start = 0;
    while (start < names.size()) {
      String first = names.get(start);
      int prefix = prefixLength(first);
      int end = start + 1;
      while (prefix < first.length()
          && end < names.size()
          && isNumberedLike(names.get(end), first, prefix)) {
        end++;
      }
      entries.add(
          end - start == 1
              ? first
              : first.substring(0, prefix) + ranges(names.subList(start, end), prefix));
      start = end;
    }
    return entries.toString();
  }

  private static boolean isNumberedLike(String name, String first, int prefix) {
    return name.length() > prefix
        && prefixLength(name) == prefix
        && name.regionMatches(0, first, 0, prefix);
  }

  private static int prefixLength(String name) {
    int length = name.length();
    int shortest = Math.max(0, length - HostListParser.MAX_DIGITS);
    while (length > shortest && name.charAt(length - 1) >= '0' && name.charAt(length - 1) <= '9') {
      length--;
    }
    return length;
  }

  private static String ranges(List<String> names, int prefix) {
    StringJoiner ranges = new StringJoiner(",", "[", "]");
    int next = 0;
    while (next < names.size()) {
      String low = names.get(next++).substring(prefix);
      String high = low;
      while (next < names.size()) {
        String successor = HostListParser.pad(Long.parseLong(high) + 1, low.length());
        if (!names.get(next).substring(prefix).equals(successor)) {
          break;
        }
        high = successor;
        next++;
      }
      ranges.add(high.equals(low) ? low : low + "-" + high);
    }
    return ranges.toString();
  }
}
