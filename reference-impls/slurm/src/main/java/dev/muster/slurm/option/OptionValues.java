package dev.muster.slurm.option;

import static java.util.Objects.requireNonNull;

import dev.muster.slurm.option.Option.Support;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** The options that were given. Each is checked as it is added, and the last of a name counts. */
public final class OptionValues {
  private record Given(Word word, Object value) {}

  /** A source may give one of each group, and that replaces the rest of a weaker source's. */
  private static final List<List<Option<?>>> RIVALS =
      List.of(
          List.of(Options.MEMORY, Options.MEMORY_PER_CPU, Options.MEMORY_PER_GPU),
          List.of(Options.CPUS_PER_TASK, Options.CPUS_PER_GPU));

  private final Command command;
  private final Map<Option<?>, Given> given = new LinkedHashMap<>();
  private final List<String> warnings = new ArrayList<>();

  /** No options yet. */
  public OptionValues(Command command) {
    this.command = command;
  }

  /** Adds an option with its argument. */
  public void add(Option<?> option, Word argument) {
    Support support = option.support(command);
    if (support == Support.REFUSED) {
      throw argument.error(option + " is not supported, and ignoring it would change the result");
    }
    if (support == Support.IGNORED) {
      warn(argument.place() + option + " has no effect here, and is ignored");
    }
    try {
      put(option, new Given(argument, option.read(argument.text())));
    } catch (IllegalArgumentException e) {
      throw blame(option, argument, e);
    }
    for (List<Option<?>> group : RIVALS) {
      List<String> both = group.stream().filter(this::has).map(Option::toString).toList();
      if (both.size() > 1) {
        throw argument.error(String.join(" and ", both) + " exclude each other");
      }
    }
  }

  Command command() {
    return command;
  }

  /** Lays options from a stronger source over these. */
  public void overrideWith(OptionValues stronger) {
    for (List<Option<?>> group : RIVALS) {
      if (group.stream().anyMatch(stronger::has)) {
        group.forEach(this::remove);
      }
    }
    stronger.given.forEach(this::put);
    warnings.addAll(stronger.warnings);
  }

  private void put(Option<?> option, Given value) {
    if (option.equals(Options.REQUEUE) || option.equals(Options.NO_REQUEUE)) {
      remove(Options.REQUEUE);
      remove(Options.NO_REQUEUE);
    }
    given.put(option, value);
  }

  /** Forgets an option. */
  public void remove(Option<?> option) {
    given.remove(option);
  }

  /** Whether an option was given. */
  public boolean has(Option<?> option) {
    return given.containsKey(option);
  }

  /** An option's value. */
  @SuppressWarnings("unchecked") // Only the option's own reader makes its value.
  public <T> Optional<T> get(Option<T> option) {
    return Optional.ofNullable(given.get(option)).map(entry -> (T) entry.value());
  }

  /** Hands an option's value, if given, to a builder, whose refusal then names the option. */
  public <T> void apply(Option<T> option, Consumer<T> setter) {
    try {
      get(option).ifPresent(setter);
    } catch (IllegalArgumentException e) {
      throw blame(option, requireNonNull(given.get(option)).word(), e);
    }
  }

  /** An option's argument, as it was written. */
  public Optional<String> text(Option<?> option) {
    return Optional.ofNullable(given.get(option)).map(entry -> entry.word().text());
  }

  /** Where an option that was given stands, as the start of a message. */
  String place(Option<?> option) {
    return requireNonNull(given.get(option)).word().place();
  }

  /** The error for an option that was given, and cannot be had. */
  IllegalArgumentException error(Option<?> option, String message) {
    return new IllegalArgumentException(place(option) + option + ": " + message);
  }

  /** Adds a warning. */
  public void warn(String warning) {
    warnings.add(warning);
  }

  /** What the user should know, unless they asked for quiet. */
  public List<String> warnings() {
    return has(Options.QUIET) ? List.of() : List.copyOf(warnings);
  }

  private static IllegalArgumentException blame(
      Option<?> option, Word argument, IllegalArgumentException cause) {
    return new IllegalArgumentException(
        argument.place() + option + ": " + cause.getMessage(), cause);
  }
}
