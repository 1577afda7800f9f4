package dev.muster.api;

import java.util.AbstractList;
import java.util.Collection;
import java.util.List;
import java.util.RandomAccess;
import org.jspecify.annotations.Nullable;

/**
 * An immutable list of node names with a short text form, such as {@code node[01-16,20],login}.
 *
 * <p>Order and repeats are kept. A list holds at most {@link #MAX_SIZE} names of at most 255
 * characters.
 */
public final class HostList extends AbstractList<String> implements RandomAccess {
  /** The most names in one list: 1,048,576 in this release. */
  public static final int MAX_SIZE;

  static {
    // Not a constant expression, which callers would compile in: the limit may be raised.
    MAX_SIZE = 1 << 20;
  }

  /** The longest name. */
  static final int MAX_NAME_LENGTH = 255;

  private static final HostList EMPTY = new HostList(List.of());

  private final List<String> names;
  private @Nullable String text; // Cached; a race only computes it twice.

  private HostList(List<String> names) {
    this.names = names;
  }

  /** The list with no names. */
  public static HostList empty() {
    return EMPTY;
  }

  /** The list of these names, which are not expanded. */
  public static HostList of(Collection<String> names) {
    Checks.range("the number of hosts", names.size(), 0, MAX_SIZE);
    names.forEach(HostListParser::checkName);
    return new HostList(List.copyOf(names));
  }

  /**
   * Expands a list whose entries are separated by commas or white space.
   *
   * @throws IllegalArgumentException if it is malformed or too large, saying why
   */
  public static HostList parse(String text) {
    return text.isEmpty() ? EMPTY : new HostList(new HostListParser(text).parse());
  }

  @Override
  public String get(int index) {
    return names.get(index);
  }

  @Override
  public int size() {
    return names.size();
  }

  /** The short form, which {@link #parse} reads back to an equal list. */
  @Override
  public String toString() {
    String result = text;
    if (result == null) {
      result = HostListFormatter.format(names);
      text = result;
    }
    return result;
  }
}
