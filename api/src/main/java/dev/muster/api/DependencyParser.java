package dev.muster.api;

import dev.muster.api.Dependency.Condition;
import dev.muster.api.Dependency.Kind;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the notation of {@code --dependency}. */
final class DependencyParser {
  private static final int MAX_TEXT = 4 << 20;
  private static final Pattern TARGET =
      Pattern.compile("([0-9]+)(?:_([0-9]+|\\*|\\[[^\\]]*\\]))?(?:\\+([0-9]{1,7}))?");

  private final String text;
  private final List<Condition> conditions = new ArrayList<>();

  private DependencyParser(String text) {
    this.text = text;
  }

  static Dependency parse(String text) {
    String list = Checks.text("a dependency", text, MAX_TEXT).strip();
    if (list.isEmpty() || list.equals("0")) {
      return Dependency.NONE;
    }
    DependencyParser parser = new DependencyParser(list);
    List<String> all = split(list, ',');
    List<String> any = split(list, '?');
    if (all.size() > 1 && any.size() > 1) {
      throw parser.error("it mixes ',' (all) with '?' (any)");
    }
    (any.size() > 1 ? any : all).forEach(parser::addTerm);
    return new Dependency(parser.conditions, any.size() > 1);
  }

  private void addTerm(String term) {
    List<String> parts = split(term, ':');
    String keyword = parts.get(0).toLowerCase(Locale.ROOT);
    if (parts.size() == 1 && TARGET.matcher(keyword).matches()) {
      addTarget(Kind.AFTER_ANY, keyword);
      return;
    }
    Kind kind =
        Arrays.stream(Kind.values())
            .filter(known -> known.keyword().equals(keyword))
            .findFirst()
            .orElseThrow(
                () ->
                    error(
                        Checks.quote(keyword)
                            + " is not after, afterany, afterok, afternotok, aftercorr or singleton"));
    if ((kind == Kind.SINGLETON) != (parts.size() == 1)) {
      throw error(keyword + (kind == Kind.SINGLETON ? " takes no job id" : " needs a job id"));
    }
    if (kind == Kind.SINGLETON) {
      conditions.add(new Condition(kind, null, 0));
    }
    parts.subList(1, parts.size()).forEach(target -> addTarget(kind, target));
  }

  private void addTarget(Kind kind, String target) {
    Matcher parts = TARGET.matcher(target);
    if (!parts.matches()) {
      throw error(Checks.quote(target) + " is not a job id");
    }
    if (parts.group(3) != null && kind != Kind.AFTER) {
      throw error("only after takes a delay");
    }
    int delay = parts.group(3) == null ? 0 : Integer.parseInt(parts.group(3));
    JobId job = JobId.parse(parts.group(1));
    if (parts.group(2) == null || parts.group(2).equals("*")) {
      conditions.add(new Condition(kind, job, delay));
      return;
    }
    JobArray tasks = JobArray.parse(parts.group(2));
    Checks.range(
        "the number of dependencies",
        conditions.size() + tasks.size(),
        0,
        Dependency.MAX_CONDITIONS);
    tasks.indexes().forEach(index -> conditions.add(new Condition(kind, job.task(index), delay)));
  }

  /** Separators inside brackets belong to a list of array indexes. */
  private static List<String> split(String text, char separator) {
    List<String> parts = new ArrayList<>();
    boolean inBrackets = false;
    int from = 0;
    for (int i = 0; i < text.length(); i++) {
      char next = text.charAt(i);
      inBrackets = next == '[' || (inBrackets && next != ']');
      if (next == separator && !inBrackets) {
        parts.add(text.substring(from, i).strip());
        from = i + 1;
      }
    }
    parts.add(text.substring(from).strip());
    return parts;
  }

  private IllegalArgumentException error(String why) {
    return new IllegalArgumentException(Checks.quote(text) + " is not a dependency: " + why);
  }
}
