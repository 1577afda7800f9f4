package dev.muster.core.shared.state;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * What an event leads to: the next state, and the effects that are then carried out in order.
 *
 * @param <S> the machine's states
 * @param <E> the class that carries out its effects, each of which calls one method of that class
 */
public record Transition<S extends State, E>(S next, List<Consumer<E>> effects) {
  /** With the present state and no effect, this says that the event changes nothing. */
  public static <S extends State, E> Transition<S, E> to(S next) {
    return new Transition<>(next, List.of());
  }

  /** Most transitions have one or two effects, and need no array for them. */
  public static <S extends State, E> Transition<S, E> to(S next, Consumer<E> effect) {
    return new Transition<>(next, List.of(effect));
  }

  public static <S extends State, E> Transition<S, E> to(S next, Consumer<E> one, Consumer<E> two) {
    return new Transition<>(next, List.of(one, two));
  }

  @SafeVarargs
  @SuppressWarnings("varargs") // The array is only copied.
  public static <S extends State, E> Transition<S, E> to(S next, Consumer<E>... effects) {
    return new Transition<>(next, List.of(effects));
  }

  /** The same transition with one more effect at its start. */
  public Transition<S, E> first(Consumer<E> effect) {
    List<Consumer<E>> more = new ArrayList<>(effects.size() + 1);
    more.add(effect);
    more.addAll(effects);
    return new Transition<>(next, more);
  }

  /** The same transition with one more effect at its end. */
  public Transition<S, E> then(Consumer<E> effect) {
    List<Consumer<E>> more = new ArrayList<>(effects.size() + 1);
    more.addAll(effects);
    more.add(effect);
    return new Transition<>(next, more);
  }

  /** This transition and another from its next state, as one. The state between is never held. */
  public Transition<S, E> followedBy(Function<S, Transition<S, E>> event) {
    Transition<S, E> second = event.apply(next);
    if (second.effects.isEmpty()) {
      return new Transition<>(second.next, effects);
    }
    List<Consumer<E>> both = new ArrayList<>(effects);
    both.addAll(second.effects);
    return new Transition<>(second.next, both);
  }
}
