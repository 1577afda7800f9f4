package dev.muster.api;

import java.lang.ref.WeakReference;
import java.util.AbstractMap;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Variables that have been checked and cannot change, so that specs can share them uncopied. */
final class Environment extends AbstractMap<String, String> {
  /** The most characters in an environment, names included. */
  private static final int MAX_LENGTH = 4 << 20;

  /** One with fewer characters is cheap to make again, and must not displace a large one. */
  private static final int WORTH_SHARING = 256;

  /** Like jobs are built one after another from equal maps, and so get one object. */
  private static volatile WeakReference<@Nullable Environment> latest = new WeakReference<>(null);

  private final Map<String, String> variables;
  private final int size;

  private Environment(Map<String, String> variables) {
    this.variables = Collections.unmodifiableMap(variables);
    this.size = variables.size();
  }

  /** The earlier variables with the later ones on top. */
  static Map<String, String> merge(Map<String, String> earlier, Map<String, String> later) {
    if (later.isEmpty()) {
      return earlier;
    } else if (earlier.isEmpty() && later instanceof Environment) {
      return later;
    }
    Map<String, String> merged = later;
    if (!earlier.isEmpty()) {
      merged = new LinkedHashMap<>(earlier);
      merged.putAll(later);
    }
    Environment known = latest.get();
    if (known != null && known.hasInOrder(merged)) {
      return known;
    }
    return checked(earlier.isEmpty() ? new LinkedHashMap<>(later) : merged);
  }

  private static Environment checked(Map<String, String> variables) {
    long length = 0;
    for (Map.Entry<String, String> variable : variables.entrySet()) {
      String key = Checks.name("a variable's name", variable.getKey(), MAX_LENGTH);
      if (key.indexOf('=') >= 0) {
        throw new IllegalArgumentException("variable name " + Checks.quote(key) + " contains '='");
      }
      length += key.length() + Checks.text(key, variable.getValue(), MAX_LENGTH).length();
    }
    Checks.range("the length of the environment", length, 0, MAX_LENGTH);
    Environment checked = new Environment(variables);
    if (length >= WORTH_SHARING) {
      latest = new WeakReference<>(checked);
    }
    return checked;
  }

  private boolean hasInOrder(Map<String, String> others) {
    if (others.size() != variables.size()) {
      return false;
    }
    var own = variables.entrySet().iterator();
    for (Map.Entry<String, String> other : others.entrySet()) {
      if (!own.hasNext() || !own.next().equals(other)) {
        return false;
      }
    }
    return !own.hasNext();
  }

  @Override
  public Set<Map.Entry<String, String>> entrySet() {
    return variables.entrySet();
  }

  @Override
  public int size() {
    return size;
  }

  @Override
  public @Nullable String get(@Nullable Object name) {
    return variables.get(name);
  }

  @Override
  public boolean containsKey(@Nullable Object name) {
    return variables.containsKey(name);
  }
}
