package dev.muster.core.shared.journal;

import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;

/** The facts that a store held when it was opened. */
public final class Recovered {
  private static final Comparator<FactTable.Row> ORDER =
      (first, second) ->
          first.owner != second.owner
              ? Long.compare(first.owner, second.owner)
              : Long.compare(first.item, second.item);

  private final Map<Fact.Kind, List<FactTable.Row>> byKind = new EnumMap<>(Fact.Kind.class);

  /** A fact cannot be read, or does not fit with the others. */
  public static final class Unusable extends WireException {
    private static final long serialVersionUID = 1;
    private final long subject;

    public Unusable(String what, long subject, Throwable cause) {
      super(what + ": " + (cause instanceof WireException ? cause.getMessage() : cause));
      this.subject = subject;
      initCause(cause);
    }

    /** As {@link Fact#subject()}. */
    public long subject() {
      return subject;
    }
  }

  Recovered(FactTable facts) {
    facts.forEach(row -> byKind.computeIfAbsent(row.kind, kind -> new ArrayList<>()).add(row));
    byKind.values().forEach(rows -> rows.sort(ORDER));
  }

  public <T> Optional<T> find(Fact fact, Codec<T> codec) {
    return from(fact).stream()
        .findFirst()
        .filter(row -> row.owner == fact.owner() && row.item == fact.item())
        .map(row -> codec.fromBytes(row.bytes()));
  }

  public <T> T get(Fact fact, Codec<T> codec) {
    return find(fact, codec).orElseThrow(() -> new WireException("it lacks " + fact));
  }

  public List<Fact> facts() {
    return byKind.values().stream().flatMap(List::stream).map(FactTable.Row::fact).toList();
  }

  /** In order of owner, then item. */
  public <T> void forEach(Fact.Kind kind, Codec<T> codec, BiConsumer<Fact, T> action) {
    byKind.getOrDefault(kind, List.of()).forEach(row -> read(row, codec, action));
  }

  /** In order of item. */
  public <T> void forEach(Fact.Kind kind, long owner, Codec<T> codec, BiConsumer<Fact, T> action) {
    for (FactTable.Row row : from(kind.of(owner, Long.MIN_VALUE))) {
      if (row.owner != owner) {
        return;
      }
      read(row, codec, action);
    }
  }

  /** The rows of its kind that do not come before it. */
  private List<FactTable.Row> from(Fact first) {
    List<FactTable.Row> rows = byKind.getOrDefault(first.kind(), List.of());
    int found =
        Collections.binarySearch(rows, new FactTable.Row(first, EntryFormat.removed(), 0), ORDER);
    return rows.subList(found < 0 ? -found - 1 : found, rows.size());
  }

  private static <T> void read(FactTable.Row row, Codec<T> codec, BiConsumer<Fact, T> action) {
    Fact fact = row.fact();
    try {
      action.accept(fact, codec.fromBytes(row.bytes()));
    } catch (RuntimeException e) {
      throw new Unusable(fact.toString(), fact.subject(), e);
    }
  }
}
