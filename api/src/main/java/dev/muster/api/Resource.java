package dev.muster.api;

import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An amount of something that is counted: a node's GPUs, say, or a cluster's licences. A request
 * with no type is met by any type. Immutable.
 */
public final class Resource {
  /** The resource whose units are devices with an index, shown in {@code CUDA_VISIBLE_DEVICES}. */
  public static final String GPU = "gpu";

  /** The largest count: 2<sup>42</sup> in this release. */
  public static final long MAX_COUNT;

  static {
    // Not a constant expression, which callers would compile in: the limit may be raised.
    MAX_COUNT = 1L << 42;
  }

  static final int MAX_GPUS_PER_NODE = 4096;
  private static final int MAX_IN_LIST = 64;

  private static final Pattern NAME = Pattern.compile("[A-Za-z0-9_][A-Za-z0-9_.+@/-]{0,127}");

  private final String name;
  private final @Nullable String type;
  private final long count;

  private Resource(String name, @Nullable String type, long count) {
    this.name = name;
    this.type = type;
    this.count = Checks.range("the count of " + name, count, 0, MAX_COUNT);
  }

  /** So many of any type. Names and types ignore letter case. */
  public static Resource of(String name, long count) {
    return new Resource(word(name), null, count);
  }

  /** So many of one type. */
  public static Resource of(String name, String type, long count) {
    return new Resource(word(name), word(type), count);
  }

  /** So many GPUs of any type. */
  public static Resource gpus(int count) {
    return of(GPU, count);
  }

  /** So many GPUs of one type. */
  public static Resource gpus(String type, int count) {
    return of(GPU, type, count);
  }

  /** What is counted, in lower case. */
  public String name() {
    return name;
  }

  /** Which sort, in lower case, if that matters. */
  public Optional<String> type() {
    return Optional.ofNullable(type);
  }

  /** How many. */
  public long count() {
    return count;
  }

  /** The same name and type with another count. */
  public Resource withCount(long count) {
    return count == this.count ? this : new Resource(name, type, count);
  }

  /** Whether units of the other count towards this: it has this name, and this type if any. */
  public boolean includes(Resource other) {
    return name.equals(other.name) && (type == null || type.equals(other.type));
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Resource that
        && that.name.equals(name)
        && Objects.equals(that.type, type)
        && that.count == count;
  }

  @Override
  public int hashCode() {
    return Objects.hash(name, type, count);
  }

  /** For example {@code gpu:2} or {@code gpu:a100:2}. */
  @Override
  public String toString() {
    return name + (type == null ? "" : ":" + type) + ":" + count;
  }

  /** Each unit must belong to one entry, so a name comes either once or with distinct types. */
  static List<Resource> appended(List<Resource> list, Resource added) {
    for (Resource earlier : list) {
      if (earlier.includes(added) || added.includes(earlier)) {
        throw new IllegalArgumentException(earlier + " and " + added + " overlap: give one");
      }
    }
    return appendedFreely(list, added);
  }

  static List<Resource> appendedFreely(List<Resource> list, Resource added) {
    Checks.range("the number of resources", list.size() + 1, 0, MAX_IN_LIST);
    return Stream.concat(list.stream(), Stream.of(added)).toList();
  }

  private static String word(String text) {
    if (!NAME.matcher(text).matches()) {
      throw new IllegalArgumentException(
          Checks.quote(text)
              + " cannot name a resource or its type: use up to 128 letters, digits and _.+@/-");
    }
    return text.toLowerCase(Locale.ROOT);
  }
}
