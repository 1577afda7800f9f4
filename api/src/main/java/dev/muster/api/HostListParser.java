package dev.muster.api;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Expands the text of a {@link HostList}. Sizes are checked before anything is expanded. */
final class HostListParser {
  static final int MAX_DIGITS = 18;
  private static final Pattern RANGE =
      Pattern.compile(
          "\\s*([0-9]{1," + MAX_DIGITS + "})\\s*(?:-\\s*([0-9]{1," + MAX_DIGITS + "})\\s*)?");

  private final String text;
  private final List<String> names = new ArrayList<>();
  private int position;

  HostListParser(String text) {
    this.text = text;
  }

  static String checkName(String name) {
    Checks.name("a node name", name, HostList.MAX_NAME_LENGTH);
    for (int i = 0; i < name.length(); i++) {
      char c = name.charAt(i);
      if (isSeparator(c) || c == '[' || c == ']' || c == '/' || Character.isISOControl(c)) {
        throw new IllegalArgumentException(
            "node name "
                + Checks.quote(name)
                + " has a space, comma, bracket, slash or control character");
      }
    }
    return name;
  }

  static String pad(long number, int width) {
    String digits = Long.toString(number);
    return "0".repeat(Math.max(0, width - digits.length())) + digits;
  }

  List<String> parse() {
    while (position < text.length()) {
      if (isSeparator(text.charAt(position))) {
        position++;
      } else {
        readEntry();
      }
    }
    return names;
  }

  private static boolean isSeparator(char c) {
    return c == ',' || Character.isWhitespace(c);
  }

  private void readEntry() {
    List<String> literals = new ArrayList<>(List.of(readLiteral()));
    List<List<String>> brackets = new ArrayList<>();
    long count = 1;
    while (position < text.length() && text.charAt(position) == '[') {
      if (brackets.size() == HostList.MAX_NAME_LENGTH) {
        throw invalid("a name is longer than " + HostList.MAX_NAME_LENGTH + " characters");
      }
      List<String> numbers = readBracket(count);
      count *= numbers.size();
      brackets.add(numbers);
      literals.add(readLiteral());
    }
    checkRoomFor(count);
    for (int i = 0; i < count; i++) {
      names.add(checkName(combination(literals, brackets, i)));
    }
  }

  /** In Slurm's order: the last bracket turns fastest, then the others from the left. */
  private static String combination(List<String> literals, List<List<String>> brackets, int index) {
    StringBuilder name = new StringBuilder(literals.get(0));
    int last = brackets.size() - 1;
    int rest = last < 0 ? 0 : index / brackets.get(last).size();
    for (int i = 0; i <= last; i++) {
      List<String> numbers = brackets.get(i);
      name.append(numbers.get((i == last ? index : rest) % numbers.size()));
      name.append(literals.get(i + 1));
      rest /= numbers.size();
    }
    return name.toString();
  }

  private String readLiteral() {
    int start = position;
    for (; position < text.length(); position++) {
      char c = text.charAt(position);
      if (c == ']') {
        throw invalid("a ']' has no '['");
      }
      if (c == '[' || isSeparator(c)) {
        break;
      }
    }
    return text.substring(start, position);
  }

  private List<String> readBracket(long multiplier) {
    int close = text.indexOf(']', position);
    if (close < 0) {
      throw invalid("a '[' is not closed");
    }
    List<String> numbers = new ArrayList<>();
    for (String part : text.substring(position + 1, close).split(",", -1)) {
      Matcher range = RANGE.matcher(part);
      if (!range.matches()) {
        throw invalid(Checks.quote(part) + " is not a number or a range of numbers");
      }
      long low = Long.parseLong(range.group(1));
      long high = range.group(2) == null ? low : Long.parseLong(range.group(2));
      if (high < low) {
        throw invalid("the range " + part + " runs backwards");
      }
      checkRoomFor(high - low + 1);
      checkRoomFor((numbers.size() + high - low + 1) * multiplier);
      for (long number = low; number <= high; number++) {
        numbers.add(pad(number, range.group(1).length()));
      }
    }
    position = close + 1;
    return numbers;
  }

  private void checkRoomFor(long more) {
    if (more > HostList.MAX_SIZE - names.size()) {
      throw invalid("it has more than the limit of " + HostList.MAX_SIZE + " names");
    }
  }

  private IllegalArgumentException invalid(String why) {
    return new IllegalArgumentException("bad host list " + Checks.quote(text) + ": " + why);
  }
}
