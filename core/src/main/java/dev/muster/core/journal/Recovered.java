package dev.muster.core.journal;

import dev.muster.core.wire.WireException;
import dev.muster.core.wire.WireReader;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;

/** The facts that a store held when it was opened. */
public final class Recovered {
  private final NavigableMap<Fact, byte[]> facts;

  /** A fact cannot be read, or does not fit with the others. */
  public static final class Unusable extends WireException {
    private static final long serialVersionUID = 1;
    private final long subject;

    public Unusable(String what, long subject, RuntimeException cause) {
      super(what + ": " + (cause instanceof WireException ? cause.getMessage() : cause));
      this.subject = subject;
      initCause(cause);
    }

    /** As {@link Fact#subject()}. */
    public long subject() {
      return subject;
    }
  }

  Recovered(NavigableMap<Fact, byte[]> facts) {
    this.facts = facts;
  }

  public Optional<WireReader> find(Fact fact) {
    return Optional.ofNullable(facts.get(fact)).map(WireReader::new);
  }

  public Set<Fact> facts() {
    return facts.keySet();
  }

  public WireReader get(Fact fact) {
    return find(fact).orElseThrow(() -> new WireException("it lacks " + fact));
  }

  /** In order of owner, then item. */
  public void forEach(Fact.Kind kind, BiConsumer<Fact, WireReader> reader) {
    read(kind.of(Long.MIN_VALUE, Long.MIN_VALUE), kind.of(Long.MAX_VALUE, Long.MAX_VALUE), reader);
  }

  public void forEach(Fact.Kind kind, long owner, BiConsumer<Fact, WireReader> reader) {
    read(kind.of(owner, Long.MIN_VALUE), kind.of(owner, Long.MAX_VALUE), reader);
  }

  private void read(Fact from, Fact to, BiConsumer<Fact, WireReader> reader) {
    facts
        .subMap(from, true, to, true)
        .forEach(
            (fact, value) -> {
              try {
                reader.accept(fact, new WireReader(value));
              } catch (RuntimeException e) {
                throw new Unusable(fact.toString(), fact.subject(), e);
              }
            });
  }
}
