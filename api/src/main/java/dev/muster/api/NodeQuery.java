package dev.muster.api;

import static java.util.Objects.requireNonNull;

import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Selects nodes, which are listed in the order they were added. Immutable. */
public final class NodeQuery {
  private static final NodeQuery ALL = new NodeQuery(Map.of(), null, 1000);

  private final Map<String, String> attributes;
  private final @Nullable String after;
  private final int limit;

  private NodeQuery(Map<String, String> attributes, @Nullable String after, int limit) {
    this.attributes = attributes;
    this.after = after;
    this.limit = limit;
  }

  /** Every node, 1,000 to a page. */
  public static NodeQuery all() {
    return ALL;
  }

  /** Only nodes that also have this attribute. */
  public NodeQuery withAttribute(String key, String value) {
    return new NodeQuery(Checks.withAttribute(attributes, key, value), after, limit);
  }

  /** The page that follows the one whose {@link Page#next()} was this token. */
  public NodeQuery after(String token) {
    return new NodeQuery(attributes, requireNonNull(token), limit);
  }

  /** The token of the page before. */
  public Optional<String> after() {
    return Optional.ofNullable(after);
  }

  /** At most this many to a page, up to 10,000. */
  public NodeQuery limit(int limit) {
    return new NodeQuery(attributes, after, Checks.range("the page size", limit, 1, 10_000));
  }

  /** The most to a page. */
  public int limit() {
    return limit;
  }

  /** The attributes to match. */
  public Map<String, String> attributes() {
    return attributes;
  }
}
