package dev.muster.core.shared.state;

import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * What an event leads to: the next state, and the effects that are then carried out in order. It is
 * a linked list of them, so that the usual transition, with one effect or none, is one object.
 *
 * @param <S> the machine's states
 * @param <E> the class that carries out its effects, each of which calls one method of that class
 * @param effect the first effect, or null if there is none
 * @param rest has the effects after the first, or is null if there are none
 */
public record Transition<S extends State, E>(
    S next, @Nullable Consumer<E> effect, @Nullable Transition<S, E> rest) {

  /** With the present state and no effect, this says that the event changes nothing. */
  public static <S extends State, E> Transition<S, E> to(S next) {
    return new Transition<>(next, null, null);
  }

  public static <S extends State, E> Transition<S, E> to(S next, Consumer<E> effect) {
    return new Transition<>(next, effect, null);
  }

  public static <S extends State, E> Transition<S, E> to(S next, Consumer<E> one, Consumer<E> two) {
    return new Transition<>(next, one, to(next, two));
  }

  public static <S extends State, E> Transition<S, E> to(
      S next, Consumer<E> one, Consumer<E> two, Consumer<E> three) {
    return new Transition<>(next, one, to(next, two, three));
  }

  @SafeVarargs
  public static <S extends State, E> Transition<S, E> to(S next, Consumer<E>... effects) {
    Transition<S, E> all = to(next);
    for (int i = effects.length - 1; i >= 0; i--) {
      all = all.first(effects[i]);
    }
    return all;
  }

  /** The same transition with one more effect at its start. */
  public Transition<S, E> first(Consumer<E> added) {
    return new Transition<>(next, added, effect == null ? null : this);
  }

  /** The same transition with one more effect at its end. */
  public Transition<S, E> then(Consumer<E> added) {
    return before(to(next, added));
  }

  /** This transition and another from its next state, as one. The state between is never held. */
  public Transition<S, E> followedBy(Function<S, Transition<S, E>> event) {
    return before(event.apply(next));
  }

  private Transition<S, E> before(Transition<S, E> second) {
    return effect == null ? second : (rest == null ? second : rest.before(second)).first(effect);
  }
}
