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
    if (has(Options.MEMORY) && has(Options.MEMORY_PER_CPU)) {
      throw argument.error("--mem and --mem-per-cpu exclude each other");
    }
  }

  /** Lays options from a stronger source over these. */
  public void overrideWith(OptionValues stronger) {
    if (stronger.has(Options.MEMORY) || stronger.has(Options.MEMORY_PER_CPU)) {
      remove(Options.MEMORY);
      remove(Options.MEMORY_PER_CPU);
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
