package dev.muster.slurm.option;

import dev.muster.api.Distribution;
import dev.muster.api.Redirect;
import dev.muster.slurm.text.Units;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the arguments that only one option takes. */
final class Arguments {
  private static final int DEFAULT_NICE = 100;

  /** Only the first level counts: the others place tasks on sockets and cores. */
  private static final Pattern DISTRIBUTION =
      Pattern.compile(
          "(block|cyclic|\\*|plane=(\\d+))(?::(?:block|f?cyclic|\\*)){0,2}(?:,(?:no)?pack)?");

  private Arguments() {}

  static Distribution distribution(String text) {
    Matcher matcher = DISTRIBUTION.matcher(Units.plain(text));
    if (!matcher.matches()) {
      throw Units.expected(text, "block, cyclic or plane=N");
    }
    if (matcher.group(2) != null) {
      return Distribution.plane(Units.positive(matcher.group(2)));
    }
    return matcher.group(1).equals("cyclic") ? Distribution.CYCLIC : Distribution.BLOCK;
  }

  static String file(String text) {
    return Redirect.file(text).path();
  }

  static boolean appends(String text) {
    return switch (Units.plain(text)) {
      case "append", "a" -> true;
      case "truncate", "t" -> false;
      default -> throw Units.expected(text, "append or truncate");
    };
  }

  static int nice(String text) {
    return text.isEmpty() ? DEFAULT_NICE : Units.signed(text);
  }

  static int priority(String text) {
    return Units.plain(text).equals("top") ? Integer.MAX_VALUE : Units.count(text);
  }

  /** Refuses every value but these. */
  static Function<String, String> only(String... supported) {
    return text -> {
      if (!List.of(supported).contains(Units.plain(text))) {
        throw Units.expected(text, "supported, and ignoring it would change the result");
      }
      return text;
    };
  }
}
