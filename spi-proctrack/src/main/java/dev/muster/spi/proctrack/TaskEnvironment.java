package dev.muster.spi.proctrack;

import static java.util.Objects.requireNonNull;

import java.util.AbstractMap;
import java.util.AbstractSet;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A task's variables, as changes to those that it shares with other tasks. As a rule the shared
 * ones are most, and are the same object from task to task, so a tracker can encode them once. It
 * is an ordinary map to everybody else, and is not thread-safe.
 */
public final class TaskEnvironment extends AbstractMap<String, String> {
  private final Map<String, String> shared;
  private final Map<String, String> own;
  private final Set<String> hidden;

  private TaskEnvironment(Map<String, String> shared, Map<String, String> own, Set<String> hidden) {
    this.shared = shared;
    this.own = own;
    this.hidden = hidden;
  }

  /** Begins with these variables, which are not copied and must never change. */
  public static TaskEnvironment over(Map<String, String> shared) {
    return new TaskEnvironment(requireNonNull(shared), new LinkedHashMap<>(), new HashSet<>());
  }

  /** A copy of any variables. That of a {@code TaskEnvironment} shares what the original does. */
  public static TaskEnvironment copyOf(Map<String, String> variables) {
    return variables instanceof TaskEnvironment other
        ? new TaskEnvironment(
            other.shared, new LinkedHashMap<>(other.own), new HashSet<>(other.hidden))
        : new TaskEnvironment(Map.of(), new LinkedHashMap<>(variables), new HashSet<>());
  }

  /** The variables that it began with. */
  public Map<String, String> shared() {
    return shared;
  }

  /** The names of the shared variables that have been removed, or given another value. */
  public Set<String> hidden() {
    return Collections.unmodifiableSet(hidden);
  }

  /** The variables that have been set since. They follow the shared ones. */
  public Map<String, String> own() {
    return Collections.unmodifiableMap(own);
  }

  @Override
  public int size() {
    return shared.size() - hidden.size() + own.size();
  }

  @Override
  public boolean containsKey(@Nullable Object name) {
    return own.containsKey(name) || get(name) != null;
  }

  @Override
  public @Nullable String get(@Nullable Object name) {
    String value = own.get(name);
    return value != null || name == null || hidden.contains(name) ? value : shared.get(name);
  }

  @Override
  public @Nullable String put(String name, String value) {
    if (value != null && value.equals(shared.get(name)) && !hidden.contains(name)) {
      return value; // A step inherits most of its variables from the script that has started it.
    }
    String covered = hide(name);
    String replaced = own.put(name, value);
    return replaced != null ? replaced : covered;
  }

  @Override
  public @Nullable String remove(@Nullable Object name) {
    String covered = name instanceof String text ? hide(text) : null;
    String removed = own.remove(name);
    return removed != null ? removed : covered;
  }

  /** Returns the shared value, if it has shown until now. */
  private @Nullable String hide(String name) {
    String value = shared.get(name);
    return value != null && hidden.add(name) ? value : null;
  }

  @Override
  public Set<Map.Entry<String, String>> entrySet() {
    return new AbstractSet<>() {
      @Override
      public int size() {
        return TaskEnvironment.this.size();
      }

      @Override
      public Iterator<Map.Entry<String, String>> iterator() {
        return new Entries();
      }
    };
  }

  /** Goes through a list of the variables as they were, since changing one can move it. */
  private final class Entries implements Iterator<Map.Entry<String, String>> {
    private final List<Map.Entry<String, String>> entries = new ArrayList<>(size());
    private int next;
    private boolean removable;

    Entries() {
      shared.forEach(
          (name, value) -> {
            if (!hidden.contains(name)) {
              entries.add(new Variable(name, value));
            }
          });
      own.forEach((name, value) -> entries.add(new Variable(name, value)));
    }

    @Override
    public boolean hasNext() {
      return next < entries.size();
    }

    @Override
    public Map.Entry<String, String> next() {
      if (!hasNext()) {
        throw new NoSuchElementException();
      }
      removable = true;
      return entries.get(next++);
    }

    @Override
    public void remove() {
      if (!removable) {
        throw new IllegalStateException();
      }
      removable = false;
      TaskEnvironment.this.remove(entries.get(next - 1).getKey());
    }
  }

  @SuppressWarnings("serial") // The map that it belongs to is not serializable.
  private final class Variable extends SimpleEntry<String, String> {
    Variable(String name, String value) {
      super(name, value);
    }

    @Override
    public String setValue(String value) {
      put(getKey(), value);
      return super.setValue(value);
    }
  }
}
