package dev.muster.slurm.text;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Reads numbers, times and sizes. What cannot be read throws {@link IllegalArgumentException}. */
public final class Units {
  private static final Pattern CLOCK =
      Pattern.compile("(?:(\\d{1,9})-)?(\\d{1,9})(?::(\\d{1,9}))?(?::(\\d{1,9}))?");
  private static final Pattern WITH_UNIT =
      Pattern.compile("(\\d{1,9}) ?(ms|s(?:ec(?:ond)?s?)?|min(?:ute)?s?|h(?:ours?)?|d(?:ays?)?)");
  private static final Pattern SIZE =
      Pattern.compile("\\+?(\\d{1,15}|\\d{0,15}\\.\\d{1,9}) ?(?:([kmgtp])i?b?|(b))?");
  private static final Pattern COUNT = Pattern.compile("\\+?(\\d{1,18})(k?)");

  /** A port, alone or after a host. An IPv6 address without brackets has several colons. */
  private static final Pattern WITH_PORT = Pattern.compile("[1-9][0-9]*|([^:]*|\\[.*]):[^:]*");

  private Units() {}

  /** A host's name or address, which must come without a port. */
  public static String host(String text) {
    if (WITH_PORT.matcher(text).matches()) {
      throw expected(text, "a host alone; the port has a key of its own in the configuration");
    }
    return text;
  }

  /** Whether this is one of Slurm's words for no limit. */
  public static boolean isUnlimited(String text) {
    return Set.of("unlimited", "infinite", "-1").contains(plain(text));
  }

  /** A time limit, to the second, in which a bare number is minutes. Zero means none. */
  public static Duration timeLimit(String text) {
    if (isUnlimited(text)) {
      return Duration.ZERO;
    }
    Matcher clock = CLOCK.matcher(text.strip());
    if (!clock.matches()) {
      return withUnit(text, "minutes, M:S, H:M:S, D-H, D-H:M or D-H:M:S");
    }
    boolean startsWithHours = clock.group(1) != null || clock.group(4) != null;
    long seconds =
        startsWithHours
            ? field(clock, 2) * 3600 + field(clock, 3) * 60 + field(clock, 4)
            : field(clock, 2) * 60 + field(clock, 3);
    return Duration.ofDays(field(clock, 1)).plusSeconds(seconds);
  }

  /** A timeout, in which a bare number is seconds. */
  public static Duration seconds(String text) {
    return text.strip().matches("\\d{1,9}")
        ? Duration.ofSeconds(Long.parseLong(text.strip()))
        : withUnit(text, "seconds, or a number with ms, s, min, h or d");
  }

  private static Duration withUnit(String text, String forms) {
    Matcher matcher = WITH_UNIT.matcher(plain(text));
    if (!matcher.matches()) {
      throw expected(text, "a time: use " + forms);
    }
    long amount = field(matcher, 1);
    return switch (matcher.group(2).charAt(0)) {
      case 'd' -> Duration.ofDays(amount);
      case 'h' -> Duration.ofHours(amount);
      case 's' -> Duration.ofSeconds(amount);
      default ->
          matcher.group(2).equals("ms") ? Duration.ofMillis(amount) : Duration.ofMinutes(amount);
    };
  }

  /** A size in MiB, rounded up, in which a bare number is MiB. Every unit is a power of 1,024. */
  public static long mebibytes(String text) {
    Matcher size = SIZE.matcher(plain(text));
    if (!size.matches() || (size.group(2) == null && size.group(1).contains("."))) {
      throw expected(text, "a size: use a number with K, M, G or T");
    }
    String unit = size.group(3) != null ? "b" : size.group(2) != null ? size.group(2) : "m";
    BigDecimal mebibytes =
        new BigDecimal(size.group(1))
            .multiply(BigDecimal.valueOf(1L << (10 * "bkmgtp".indexOf(unit))))
            .divide(BigDecimal.valueOf(1 << 20), 0, RoundingMode.CEILING);
    if (mebibytes.compareTo(BigDecimal.valueOf(1L << 40)) > 0) {
      throw expected(text, "within the limit of 1024P");
    }
    return mebibytes.longValue();
  }

  /** A whole number from zero; {@code k} multiplies by 1,024. */
  public static int count(String text) {
    Matcher count = COUNT.matcher(plain(text));
    if (!count.matches()) {
      throw expected(text, "a whole number");
    }
    int factor = count.group(2).isEmpty() ? 1 : 1024;
    if (field(count, 1) > Integer.MAX_VALUE / factor) {
      throw expected(text, "within the limit of " + Integer.MAX_VALUE);
    }
    return (int) field(count, 1) * factor;
  }

  /** A whole number from one. */
  public static int positive(String text) {
    int count = count(text);
    if (count == 0) {
      throw expected(text, "1 or more");
    }
    return count;
  }

  /** A whole number that may be negative. */
  public static int signed(String text) {
    return text.startsWith("-") ? -count(text.substring(1)) : count(text);
  }

  /** The numbers of a list such as {@code 1-9,18}, each from zero to {@code most}. */
  public static List<Integer> numbers(String text, int most) {
    Set<Integer> numbers = new LinkedHashSet<>();
    for (String range : list(text)) {
      String[] ends = range.split("-", 2);
      int last = count(ends[ends.length - 1]);
      if (count(ends[0]) > last || last > most) {
        throw expected(range, "a number or a rising range from 0 to " + most);
      }
      IntStream.rangeClosed(count(ends[0]), last).forEach(numbers::add);
    }
    return List.copyOf(numbers);
  }

  /** Any of Slurm's words for yes and no. */
  public static boolean yesOrNo(String text) {
    return switch (plain(text)) {
      case "1", "yes", "true", "up", "on" -> true;
      case "0", "no", "false", "down", "off" -> false;
      default -> throw expected(text, "yes or no (1 or 0)");
    };
  }

  /** The entries of a comma-separated list. */
  public static List<String> list(String text) {
    return Stream.of(text.split(",", -1)).map(String::strip).filter(s -> !s.isEmpty()).toList();
  }

  /** A keyword without regard to case or surrounding blanks. */
  public static String plain(String text) {
    return text.strip().toLowerCase(Locale.ROOT);
  }

  /** The error for a value that is not {@code what} it should be. */
  public static IllegalArgumentException expected(String text, String what) {
    return new IllegalArgumentException(Spelling.quote(text) + " is not " + what);
  }

  private static long field(Matcher matcher, int group) {
    return matcher.group(group) == null ? 0 : Long.parseLong(matcher.group(group));
  }
}
