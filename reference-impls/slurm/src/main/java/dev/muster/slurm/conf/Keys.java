package dev.muster.slurm.conf;

import static java.util.Objects.requireNonNull;

import dev.muster.slurm.conf.ConfLines.Pair;
import dev.muster.slurm.text.Spelling;
import dev.muster.slurm.text.Units;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BiConsumer;

/**
 * The keys of one kind of line: those that work, and those of Slurm's that mean nothing here.
 *
 * @param <T> what the keys fill in
 */
final class Keys<T> {
  private final Map<String, BiConsumer<T, String>> setters =
      new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
  private final NavigableSet<String> ignored = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);

  Keys<T> add(String name, BiConsumer<T, String> setter) {
    setters.put(name, setter);
    return this;
  }

  /** Adds names, separated by white space. A key that also has a setter works. */
  Keys<T> ignore(String names) {
    ignored.addAll(List.of(names.strip().split("\\s+", -1)));
    return this;
  }

  /** Applies a pair to {@code target}, or adds its key to {@code withoutEffect}. */
  void apply(Pair pair, T target, Ignored withoutEffect) {
    BiConsumer<T, String> setter = setters.get(pair.key());
    if (setter != null) {
      pair.apply(value -> setter.accept(target, value));
    } else if (ignored.contains(pair.key())) {
      withoutEffect.add(requireNonNull(ignored.floor(pair.key())), pair);
    } else {
      List<String> known = new ArrayList<>(setters.keySet());
      known.addAll(ignored);
      throw pair.error(
          "unknown key " + Spelling.quote(pair.key()) + Spelling.suggestion(pair.key(), known));
    }
  }

  /** A list of names, or none for {@code ALL}. */
  static String[] namesOrAll(String value) {
    return Units.plain(value).equals("all")
        ? new String[0]
        : Units.list(value).toArray(new String[0]);
  }
}
