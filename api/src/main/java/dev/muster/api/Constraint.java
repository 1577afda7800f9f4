package dev.muster.api;

import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Which features a job's nodes must have, in Slurm's notation.
 *
 * <ul>
 *   <li>{@code a&b} (or {@code a,b}), {@code a|b} and parentheses, read left to right with no
 *       precedence. Each node must satisfy the expression by itself.
 *   <li>{@code [a|b]}: all nodes have {@code a}, or all have {@code b}.
 *   <li>{@code a*2} and {@code [a*2&b*4]}: at least that many of the nodes, each counted once.
 * </ul>
 *
 * <p>The text may have 4,096 characters and expand to 256 alternatives.
 */
public final class Constraint {
  /** Admits every node. */
  public static final Constraint NONE =
      new Constraint("", List.of(new Choice(NodeFilter.ANY, List.of())));

  private final String text;
  private final List<Choice> choices;

  private Constraint(String text, List<Choice> choices) {
    this.text = text;
    this.choices = choices;
  }

  /**
   * Reads a constraint; blank text is {@link #NONE}.
   *
   * @throws IllegalArgumentException if it is malformed, saying why
   */
  public static Constraint parse(String text) {
    return text.isBlank()
        ? NONE
        : new Constraint(text.strip(), List.copyOf(new ConstraintParser(text).parse()));
  }

  /** The ways to satisfy the constraint, in the order written. A job's nodes all follow one. */
  public List<Choice> choices() {
    return choices;
  }

  /** Every feature that the constraint names. */
  public Set<String> features() {
    Set<String> all = new TreeSet<>();
    for (Choice choice : choices) {
      choice.everyNode.alternatives.forEach(all::addAll);
      choice.countedNodes.forEach(filter -> filter.alternatives.forEach(all::addAll));
    }
    return all;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Constraint constraint && constraint.text.equals(text);
  }

  @Override
  public int hashCode() {
    return text.hashCode();
  }

  /** The text as written. */
  @Override
  public String toString() {
    return text;
  }

  /** One way for a set of nodes to satisfy a constraint. */
  public static final class Choice {
    private final NodeFilter everyNode;
    private final List<NodeFilter> countedNodes;

    Choice(NodeFilter everyNode, List<NodeFilter> countedNodes) {
      this.everyNode = everyNode;
      this.countedNodes = List.copyOf(countedNodes);
    }

    /** What every node must satisfy. */
    public NodeFilter everyNode() {
      return everyNode;
    }

    /** Further filters, each of which needs {@link NodeFilter#count()} nodes of its own. */
    public List<NodeFilter> countedNodes() {
      return countedNodes;
    }
  }

  /** A test of one node's features. */
  public static final class NodeFilter {
    static final NodeFilter ANY = new NodeFilter(List.of(Set.of()), 0);

    private final List<Set<String>> alternatives;
    private final int count;

    NodeFilter(List<Set<String>> alternatives, int count) {
      this.alternatives = List.copyOf(alternatives);
      this.count = count;
    }

    /** A node passes if it has all the features of any one of these. */
    public List<Set<String>> alternatives() {
      return alternatives;
    }

    /** How many nodes must pass; 0 for {@link Choice#everyNode()}. */
    public int count() {
      return count;
    }

    /** Whether a node with these features passes. */
    public boolean admits(Set<String> features) {
      for (int i = 0; i < alternatives.size(); i++) {
        Set<String> alternative = alternatives.get(i);
        if (alternative.isEmpty() || features.containsAll(alternative)) {
          return true;
        }
      }
      return false;
    }
  }
}
