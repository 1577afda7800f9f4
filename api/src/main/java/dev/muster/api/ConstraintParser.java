package dev.muster.api;

import dev.muster.api.Constraint.Choice;
import dev.muster.api.Constraint.NodeFilter;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a {@link Constraint} by recursive descent, straight into lists of choices. */
final class ConstraintParser {
  private static final int MAX_LENGTH = 4096;
  private static final int MAX_ALTERNATIVES = 256;
  private static final int MAX_DEPTH = 32;
  private static final Pattern FEATURE = Pattern.compile("[\\p{L}\\p{N}_.=:+/@-]{1,255}");
  private static final Pattern COUNT = Pattern.compile("[1-9][0-9]{0,5}");

  private final String text;
  private int position;
  private int depth;

  ConstraintParser(String text) {
    this.text = Checks.text("the constraint", text, MAX_LENGTH);
  }

  static String checkFeature(String feature) {
    if (!FEATURE.matcher(feature).matches()) {
      throw new IllegalArgumentException(
          "feature " + Checks.quote(feature) + " must be 1 to 255 letters, digits or _.=:+/@-");
    }
    return feature;
  }

  List<Choice> parse() {
    List<Choice> choices = expression(/* bracketed= */ false);
    if (position < text.length()) {
      throw expected("'&' or '|'");
    }
    return choices;
  }

  private List<Choice> expression(boolean bracketed) {
    if (++depth > MAX_DEPTH) {
      throw invalid("it is nested more than " + MAX_DEPTH + " deep");
    }
    List<Choice> left = term();
    while (true) {
      if (take('&') || take(',')) {
        left = both(left, term());
      } else if (take('|')) {
        left = bracketed ? oneForAllNodes(left, term()) : eitherPerNode(left, term());
      } else {
        depth--;
        return left;
      }
    }
  }

  private List<Choice> term() {
    if (take('[')) {
      return closedBy(']', expression(/* bracketed= */ true));
    }
    List<Choice> operand =
        take('(')
            ? closedBy(')', expression(/* bracketed= */ false))
            : everyNode(List.of(Set.of(token(FEATURE, "a feature"))));
    if (!take('*')) {
      return operand;
    }
    int count = Integer.parseInt(token(COUNT, "a count of 1 or more"));
    return List.of(new Choice(NodeFilter.ANY, List.of(new NodeFilter(plain(operand, '*'), count))));
  }

  private List<Choice> both(List<Choice> left, List<Choice> right) {
    checkSize(left.size() * right.size());
    List<Choice> choices = new ArrayList<>();
    for (Choice a : left) {
      for (Choice b : right) {
        List<NodeFilter> counted = new ArrayList<>(a.countedNodes());
        counted.addAll(b.countedNodes());
        choices.add(new Choice(both(a.everyNode(), b.everyNode()), counted));
      }
    }
    return choices;
  }

  private NodeFilter both(NodeFilter left, NodeFilter right) {
    checkSize(left.alternatives().size() * right.alternatives().size());
    List<Set<String>> alternatives = new ArrayList<>();
    for (Set<String> a : left.alternatives()) {
      for (Set<String> b : right.alternatives()) {
        Set<String> union = new LinkedHashSet<>(a);
        union.addAll(b);
        alternatives.add(Collections.unmodifiableSet(union));
      }
    }
    return new NodeFilter(alternatives, 0);
  }

  private List<Choice> oneForAllNodes(List<Choice> left, List<Choice> right) {
    return joined(left, right);
  }

  private List<Choice> eitherPerNode(List<Choice> left, List<Choice> right) {
    return everyNode(joined(plain(left, '|'), plain(right, '|')));
  }

  private <T> List<T> joined(List<T> left, List<T> right) {
    checkSize(left.size() + right.size());
    List<T> all = new ArrayList<>(left);
    all.addAll(right);
    return all;
  }

  private static List<Choice> everyNode(List<Set<String>> alternatives) {
    return List.of(new Choice(new NodeFilter(alternatives, 0), List.of()));
  }

  private List<Set<String>> plain(List<Choice> operand, char operator) {
    if (operand.size() > 1 || !operand.get(0).countedNodes().isEmpty()) {
      throw invalid("'" + operator + "' cannot be applied to a count or to [a|b]");
    }
    return operand.get(0).everyNode().alternatives();
  }

  private List<Choice> closedBy(char bracket, List<Choice> inside) {
    if (!take(bracket)) {
      throw expected("'" + bracket + "'");
    }
    return inside;
  }

  private String token(Pattern pattern, String what) {
    skipSpace();
    Matcher matcher = pattern.matcher(text).region(position, text.length());
    if (!matcher.lookingAt()) {
      throw expected(what);
    }
    position = matcher.end();
    return matcher.group();
  }

  private boolean take(char c) {
    skipSpace();
    boolean found = position < text.length() && text.charAt(position) == c;
    position += found ? 1 : 0;
    return found;
  }

  private void skipSpace() {
    while (position < text.length() && Character.isWhitespace(text.charAt(position))) {
      position++;
    }
  }

  private void checkSize(int alternatives) {
    if (alternatives > MAX_ALTERNATIVES) {
      throw invalid("it has more than the limit of " + MAX_ALTERNATIVES + " alternatives");
    }
  }

  private IllegalArgumentException expected(String what) {
    return invalid(
        "expected "
            + what
            + (position < text.length() ? " at character " + (position + 1) : " at its end"));
  }

  private IllegalArgumentException invalid(String why) {
    return new IllegalArgumentException("bad constraint " + Checks.quote(text) + ": " + why);
  }
}
